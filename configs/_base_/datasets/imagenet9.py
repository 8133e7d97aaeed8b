# The paper tests on ImageNet's validation images, so there is no validation set.
data_preprocessor = dict(num_classes=9, mean=[123.675, 116.28, 103.53], std=[58.395, 57.12, 57.375])
train_pipeline = [
    dict(type='LoadRGBImage'),
    dict(type='RandomResizedCrop', scale=224, backend='pillow'),
    dict(type='RandomFlip', prob=0.5),
    dict(type='PackInputs'),
]
test_pipeline = [
    dict(type='LoadRGBImage', min_edge=256),
    dict(type='ResizeEdge', scale=256, backend='pillow'),
    dict(type='ScaleBoxes'),
    dict(type='CenterCrop', crop_size=224),
    dict(type='PackInputs', algorithm_keys=['context', 'gt_bboxes']),
]

train_dataloader = dict(
    batch_size=256,
    num_workers=6,
    dataset=dict(type='ImageNet9', split='train', pipeline=train_pipeline),
    sampler=dict(type='DefaultSampler'),
)
test_dataloader = dict(
    batch_size=128,
    num_workers=6,
    dataset=dict(type='ImageNet9', split='val', texture_clusters=9, pipeline=test_pipeline),
    sampler=dict(type='DefaultSampler', shuffle=False),
)

test_evaluator = [dict(type='Accuracy'), dict(type='GroupAccuracy')]
test_cfg = dict()
