_base_ = [
    '../_base_/datasets/tiny_cifar100_steps.py',
    '../_base_/schedules/tiny_steps.py',
    '../_base_/default_runtime.py',
]

# A lower rate after the first step forgets less.
incremental = dict(later=dict(lr_factor=0.1))
model = dict(
    type='CausalClassifier',
    backbone=dict(type='CIFARResNet', depth=8, stem_stride=2),
    neck=dict(type='GlobalAveragePooling'),
    head=dict(type='PlainHead', in_channels=64),
)
