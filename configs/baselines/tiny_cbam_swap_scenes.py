# CBAM with CaaM's sampler and augmentation, but with one stream, average pooling and one classifier.
_base_ = '../caam/tiny_caam_scenes.py'

_base_.model.backbone.pop('caam_blocks')
_base_.model.head.pop('num_splits')
model = dict(
    backbone=dict(type='CBAMResNet', out_indices=(1,)),
    neck=dict(type='GlobalAveragePooling'),
    head=dict(type='PlainHead'),
    losses=None,
)
optim_wrapper = dict(optimizer=dict(lr=0.2))
