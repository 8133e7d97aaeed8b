# Our recipe without the focus, and with the streams from a neck on the baseline's backbone.
_base_ = './tiny_caam_scenes.py'

_base_.model.backbone.pop('caam_blocks')
model = dict(backbone=dict(type='CBAMResNet'), neck=dict(type='CaaMNeck', in_channels=48))
