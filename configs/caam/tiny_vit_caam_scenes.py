# Our recipe without the focus, on the baseline's transformer, whose last layer has both streams.
_base_ = './tiny_caam_scenes.py'

model = dict(
    backbone=dict(
        _delete_=True,
        type='CaaMVisionTransformer',
        caam_blocks=1,
        arch=dict(embed_dims=48, num_layers=3, num_heads=3, feedforward_channels=96),
        img_size=32,
        patch_size=4,
        out_type='avg_featmap',
        with_cls_token=False,
        final_norm=False,
    ),
    neck=None,
)
stages = dict(
    plain=dict(
        optim_wrapper=dict(optimizer=dict(_delete_=True, type='SGD', lr=0.1, momentum=0.9, weight_decay=5e-4))
    )
)
optim_wrapper = dict(optimizer=dict(_delete_=True, type='AdamW', lr=3e-3, weight_decay=0.05))
