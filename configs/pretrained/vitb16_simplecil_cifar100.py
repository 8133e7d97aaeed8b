_base_ = ['dinov2_simplecil_cifar100.py', '../_base_/models/vit_b16_in21k.py']

model = dict(backbone=_base_.vit, head=dict(in_channels=768))
data_preprocessor = _base_.vit_colours
train_dataloader = dict(num_workers=8, dataset=dict(pipeline=_base_.vit_test_pipeline))
test_dataloader = dict(num_workers=8, dataset=dict(pipeline=_base_.vit_test_pipeline))
incremental = dict(steps=[5] * 20)
