# It leaves out the focus, which costs accuracy on held-out training photos here.
_base_ = [
    '../_base_/datasets/bar.py',
    '../_base_/models/resnet18_imagenet_caam.py',
    '../_base_/default_runtime.py',
]

train_dataloader = dict(sampler=dict(type='SplitSampler', num_splits=4))
train_cfg = dict(by_epoch=True, max_epochs=4)
