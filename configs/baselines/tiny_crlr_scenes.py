# Context labels: none.
_base_ = 'tiny_dwr_scenes.py'

_base_.custom_hooks[0].weighting.update(type='CRLRWeighting', evenness=10)
