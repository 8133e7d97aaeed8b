data_preprocessor = dict(
    num_classes=10,
    mean=[255 * value for value in (0.524, 0.523, 0.449)],
    std=[255 * value for value in (0.219, 0.218, 0.226)],
)
train_pipeline = [
    dict(type='LoadRGBImage', min_edge=224),
    dict(type='ResizeEdge', scale=224, backend='pillow'),
    dict(type='RandomCrop', crop_size=224, padding=16),
    dict(type='RandomFlip', prob=0.5),
    # 'inf' draws the angle uniformly.
    dict(type='Rotate', magnitude_range=(0, 15), magnitude_std='inf', prob=1.0, pad_val=0),
    dict(type='PackInputs'),
]
test_pipeline = [
    dict(type='LoadRGBImage', min_edge=224),
    dict(type='Resize', scale=(224, 224), backend='pillow'),
    dict(type='PackInputs', algorithm_keys=['context', 'context_group']),
]

train_dataloader = dict(
    batch_size=128,
    num_workers=4,
    dataset=dict(type='NICO', split='train', pipeline=train_pipeline),
    sampler=dict(type='DefaultSampler'),
)
val_dataloader = dict(
    batch_size=128,
    num_workers=4,
    dataset=dict(type='NICO', split='val', pipeline=test_pipeline),
    sampler=dict(type='DefaultSampler', shuffle=False),
)
test_dataloader = dict(val_dataloader, dataset=dict(type='NICO', split='test', pipeline=test_pipeline))

val_evaluator = [dict(type='Accuracy'), dict(type='ContextAccuracy')]
test_evaluator = val_evaluator
val_cfg = dict()
test_cfg = dict()
