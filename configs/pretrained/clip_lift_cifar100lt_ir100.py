# LIFT as its authors' command runs it, which tests on one view of an image and not on five crops.
_base_ = 'dinov2_lift_cifar100lt_ir100.py'

clip = 'openai/clip-vit-base-patch16'
model = dict(backbone=dict(backbone=dict(pretrained=clip, size=None), share=1.0), head=dict(in_channels=768))
data_preprocessor = dict(mean=[122.771, 116.746, 104.094], std=[68.501, 66.632, 70.323])
test_pipeline = [
    dict(type='Resize', scale=256, backend='pillow'),
    dict(type='CenterCrop', crop_size=224),
    dict(type='PackInputs'),
]
train_pipeline = [
    dict(type='RandomResizedCrop', scale=224, backend='pillow'),
    dict(type='RandomFlip', prob=0.5),
    dict(type='PackInputs'),
]
train_dataloader = dict(num_workers=8, drop_last=False, dataset=dict(dataset=dict(pipeline=train_pipeline)))
val_dataloader = dict(num_workers=8, dataset=dict(dataset=dict(pipeline=test_pipeline)))
test_dataloader = dict(num_workers=8, dataset=dict(pipeline=test_pipeline))

param_scheduler = dict(convert_to_iter_based=False)
train_cfg = dict(max_epochs=10)
default_hooks = dict(frozen_blocks=None)
custom_hooks = [dict(type='NamesHook', text_tower=clip)]
