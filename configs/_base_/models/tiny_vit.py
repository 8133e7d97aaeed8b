# A transformer of about the tiny CBAM's size: three layers on 8 x 8 patches of 4 pixels.
tiny_vit = dict(
    type='VisionTransformer',
    arch=dict(embed_dims=48, num_layers=3, num_heads=3, feedforward_channels=96),
    img_size=32,
    patch_size=4,
    out_type='avg_featmap',
    with_cls_token=False,
    final_norm=False,
)
