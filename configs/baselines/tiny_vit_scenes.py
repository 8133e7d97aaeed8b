_base_ = ['tiny_cbam_scenes.py', '../_base_/models/tiny_vit.py']

model = dict(backbone=dict(_base_.tiny_vit, _delete_=True), neck=None)
optim_wrapper = dict(optimizer=dict(_delete_=True, type='AdamW', lr=3e-3, weight_decay=0.05))
