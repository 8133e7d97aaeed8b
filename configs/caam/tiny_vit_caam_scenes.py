# Our recipe without the focus, on the baseline's transformer, whose last layer has both streams.
_base_ = ['./tiny_caam_scenes.py', '../_base_/models/tiny_vit.py']

model = dict(
    backbone=dict(_base_.tiny_vit, type='CaaMVisionTransformer', caam_blocks=1, _delete_=True), neck=None
)
stages = dict(
    plain=dict(
        optim_wrapper=dict(optimizer=dict(_delete_=True, type='SGD', lr=0.1, momentum=0.9, weight_decay=5e-4))
    )
)
optim_wrapper = dict(optimizer=dict(_delete_=True, type='AdamW', lr=3e-3, weight_decay=0.05))
