_base_ = [
    '../_base_/datasets/office.py',
    '../_base_/models/resnet18_imagenet_caam.py',
    '../_base_/default_runtime.py',
]

model = dict(backbone=dict(out_indices=(1, 3)), neck=dict(type='FocusedPooling'))
train_dataloader = dict(sampler=dict(type='SplitSampler', num_splits=4))
train_cfg = dict(by_epoch=True, max_epochs=10, val_interval=10)
