# The first weights and the gates' momentum are those of the authors' code.
model = dict(
    type='CausalClassifier',
    backbone=dict(
        type='CBAMResNet',
        depth=18,
        zero_init_residual=False,
        gate_momentum=0.01,
        init_cfg=dict(type='CBAMInit'),
    ),
    neck=dict(type='GlobalAveragePooling'),
    head=dict(
        type='PlainHead', in_channels=512, init_cfg=dict(type='Kaiming', layer='LinearLayer', mode='fan_in')
    ),
)
