model = dict(
    type='CausalClassifier',
    backbone=dict(type='ResNeXt', depth=50, groups=32, width_per_group=4, zero_init_residual=False),
    neck=dict(type='GlobalAveragePooling'),
    head=dict(type='PlainHead', in_channels=2048),
)
