# The paper's recipe: M = 2, four splits, and the Gumbel search. It is Unshuffle with both streams.
_base_ = '../baselines/resnet18_unshuffle_imagenet9.py'

model = dict(
    backbone=dict(type='CaaMResNet', caam_blocks=2),
    head=dict(with_mixed=True),
    losses=dict(mixed=dict(type='CrossEntropyTerm', stream='mixed', rows='uniform')),
)
# A batch takes 32 images from each split, and 128 from the whole set for the mixed stream.
train_dataloader = dict(batch_size=256, sampler=dict(uniform_share=0.5))
