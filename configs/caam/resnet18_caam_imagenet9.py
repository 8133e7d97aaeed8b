# The paper's recipe: M = 2, four splits, and the Gumbel search. It is Unshuffle with both streams.
_base_ = '../baselines/resnet18_unshuffle_imagenet9.py'

model = dict(
    backbone=dict(type='CaaMResNet', caam_blocks=2, share_shortcut_norm=True),
    head=dict(with_mixed=True),
    losses=dict(mixed=dict(type='CrossEntropyTerm', stream='mixed', rows='uniform')),
)
# A batch takes 64 images from each split, and 256 from the whole set for the mixed stream.
# The authors' epoch uses up their largest split, which comes to four times the set's size in draws.
train_dataloader = dict(batch_size=512, sampler=dict(uniform_share=0.5, repeats=4))
auto_scale_lr = dict(base_batch_size=512)
# The code's rate. The paper states 0.05, which the plain model keeps.
optim_wrapper = dict(optimizer=dict(lr=0.1))
stages = dict(plain=dict(optim_wrapper=dict(optimizer=dict(lr=0.05))))
