model = dict(
    type='CausalClassifier',
    backbone=dict(type='ResNet', depth=18, zero_init_residual=False),
    neck=dict(type='GlobalAveragePooling'),
    head=dict(type='PlainHead', in_channels=512),
)
