# Context labels: none. Validation chooses q, which the authors have at 0.7.
_base_ = 'tiny_cbam_scenes.py'

model = dict(losses=dict(lff=dict(type='LfFTerm', backbone=_base_.model.backbone, in_channels=48, q=0.1)))
custom_hooks = [dict(type='LossAveragesHook')]
