# The paper's recipe: M = 4, four splits, and the Gumbel search. It is Unshuffle with both streams.
_base_ = '../baselines/t2t7_unshuffle_nico.py'

model = dict(
    backbone=dict(type='CaaMT2TViT', caam_blocks=4, learn_scale=False),
    head=dict(with_mixed=True),
    losses=dict(mixed=dict(type='CrossEntropyTerm', stream='mixed', rows='uniform')),
)
# A batch takes 32 images from each split, and 128 from the whole set for the mixed stream.
# The authors' epoch uses up their largest split, which comes to four times the set's size in draws.
train_dataloader = dict(batch_size=256, sampler=dict(uniform_share=0.5, repeats=4))
auto_scale_lr = dict(base_batch_size=256)
