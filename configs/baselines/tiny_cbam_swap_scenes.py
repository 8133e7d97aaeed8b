# CBAM with CaaM's sampler and augmentation, but with one stream, one classifier and cross-entropy.
_base_ = '../caam/tiny_caam_scenes.py'

_base_.model.backbone.pop('caam_blocks')
_base_.model.head.pop('num_splits')
model = dict(backbone=dict(type='CBAMResNet'), head=dict(type='PlainHead'), losses=None)
optim_wrapper = dict(optimizer=dict(lr=0.2))
