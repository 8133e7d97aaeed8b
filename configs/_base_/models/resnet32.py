# Two last blocks side by side give 128 features, as in BBN and TDE. The data decides num_classes.
model = dict(
    type='CausalClassifier',
    backbone=dict(type='CIFARResNet', depth=32, last_blocks=2),
    neck=dict(type='GlobalAveragePooling'),
    head=dict(type='PlainHead', in_channels=128),
)
