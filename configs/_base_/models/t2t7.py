model = dict(
    type='CausalClassifier',
    backbone=dict(type='PerformerT2TViT'),
    head=dict(
        type='PlainHead', in_channels=256, init_cfg=dict(type='TruncNormal', layer='LinearLayer', std=0.02)
    ),
)
