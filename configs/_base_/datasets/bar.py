data_preprocessor = dict(num_classes=6, mean=[123.675, 116.28, 103.53], std=[58.395, 57.12, 57.375])
train_pipeline = [
    dict(type='LoadRGBImage', min_edge=256),
    # A smaller crop often shows the place alone, and teaches it.
    dict(type='RandomResizedCrop', scale=224, crop_ratio_range=(0.5, 1.0), backend='pillow'),
    dict(type='RandomFlip', prob=0.5),
    dict(type='PackInputs'),
]
test_pipeline = [
    dict(type='LoadRGBImage', min_edge=256),
    dict(type='ResizeEdge', scale=256, backend='pillow'),
    dict(type='CenterCrop', crop_size=224),
    dict(type='PackInputs', algorithm_keys=['context', 'context_group']),
]

train_dataloader = dict(
    batch_size=32,
    num_workers=0,
    dataset=dict(type='BAR', split='train', pipeline=train_pipeline),
    sampler=dict(type='DefaultSampler'),
)
test_dataloader = dict(
    batch_size=32,
    num_workers=0,
    dataset=dict(type='BAR', split='test', pipeline=test_pipeline),
    sampler=dict(type='DefaultSampler', shuffle=False),
)
test_evaluator = [dict(type='Accuracy'), dict(type='BalancedAccuracy')]
test_cfg = dict()
