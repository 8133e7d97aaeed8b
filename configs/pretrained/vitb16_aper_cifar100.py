_base_ = ['dinov2_aper_cifar100.py', '../_base_/models/vit_b16_in21k.py']

model = dict(
    backbone=dict(backbone=_base_.vit, adapter=dict(scale=0.1, norm=False), share=1.0),
    head=dict(in_channels=2 * 768, layer=dict(scale=1)),
)
data_preprocessor = _base_.vit_colours
train_dataloader = dict(num_workers=8, dataset=dict(pipeline=_base_.vit_train_pipeline))
test_dataloader = dict(num_workers=8, dataset=dict(pipeline=_base_.vit_test_pipeline))
incremental = dict(steps=[5] * 20)
param_scheduler = dict(convert_to_iter_based=False)
train_cfg = dict(max_epochs=20)
default_hooks = dict(frozen_blocks=None)
