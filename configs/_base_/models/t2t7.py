model = dict(
    type='CausalClassifier',
    backbone=dict(type='PerformerT2TViT'),
    head=dict(type='PlainHead', in_channels=256),
)
