# Five 3 x 3 convolutions: a stem and two residual blocks, for 32 x 32 images.
model = dict(
    type='CausalClassifier',
    backbone=dict(
        type='CBAMResNet',
        depth=10,
        small_stem=True,
        stem_channels=24,
        base_channels=24,
        num_stages=2,
        strides=(2, 1),
        dilations=(1, 1),
        out_indices=(1,),
        zero_init_residual=False,
    ),
    neck=dict(type='GlobalAveragePooling'),
    head=dict(type='PlainHead', in_channels=48, num_classes=10),
)
