data_preprocessor = dict(num_classes=1000, mean=[123.675, 116.28, 103.53], std=[58.395, 57.12, 57.375])
train_pipeline = [
    dict(type='LoadRGBImage'),
    dict(type='RandomResizedCrop', scale=224, backend='pillow'),
    dict(type='RandomFlip', prob=0.5),
    # Upstream's own ColorJitter takes images to be BGR.
    dict(type='NumpyToPIL'),
    dict(type='torchvision/ColorJitter', brightness=0.4, contrast=0.4, saturation=0.4),
    dict(type='PackInputs'),
]
test_pipeline = [
    dict(type='LoadRGBImage', min_edge=256),
    dict(type='ResizeEdge', scale=256, backend='pillow'),
    dict(type='CenterCrop', crop_size=224),
    dict(type='PackInputs'),
]

# For each of eight processes, which make the paper's batch of 512.
train_dataloader = dict(
    batch_size=64,
    num_workers=6,
    dataset=dict(type='ImageNetLT', split='train', pipeline=train_pipeline),
    sampler=dict(type='DefaultSampler'),
)
val_dataloader = dict(
    batch_size=64,
    num_workers=6,
    dataset=dict(type='ImageNetLT', split='val', pipeline=test_pipeline),
    sampler=dict(type='DefaultSampler', shuffle=False),
)
test_dataloader = dict(val_dataloader, dataset=dict(type='ImageNetLT', split='test', pipeline=test_pipeline))

val_evaluator = [dict(type='Accuracy'), dict(type='BalancedAccuracy'), dict(type='ShotAccuracy')]
test_evaluator = val_evaluator
val_cfg = dict()
test_cfg = dict()
