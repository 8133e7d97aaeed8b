# Without DDE, and without the distillation and imprinting that it builds on.
_base_ = 'tiny_caam_tde_dde_scenes.py'

model = dict(losses=dict(classify=dict(_base_.model.losses.classify.base, _delete_=True), features=None))
custom_hooks = _base_.caam_hooks + _base_.tde_hooks
