# CIFAR-100-LT at ratio 100. Validation uses training images that the tail dropped.
data_preprocessor = dict(
    num_classes=100,
    mean=[129.304, 124.070, 112.434],
    std=[68.170, 65.392, 70.418],
    augments=[dict(type='BatchRandomCrop', padding=4), dict(type='BatchRandomFlip')],
)
test_pipeline = [dict(type='PackInputs')]

train_dataloader = dict(
    batch_size=256,
    num_workers=0,
    drop_last=True,
    dataset=dict(
        type='LongTailDataset', ratio=100, dataset=dict(type='CIFARArrays', num_classes=100, split='train')
    ),
    sampler=dict(type='DefaultSampler'),
)
val_dataloader = dict(
    batch_size=256,
    num_workers=0,
    dataset=dict(
        type='LongTailDataset',
        ratio=100,
        split='val',
        dataset=dict(type='CIFARArrays', num_classes=100, split='train', pipeline=test_pipeline),
    ),
    sampler=dict(type='DefaultSampler', shuffle=False),
)
test_dataloader = dict(
    val_dataloader, dataset=dict(type='CIFARArrays', num_classes=100, split='test', pipeline=test_pipeline)
)

val_evaluator = [dict(type='Accuracy'), dict(type='BalancedAccuracy'), dict(type='ShotAccuracy')]
test_evaluator = val_evaluator
val_cfg = dict()
test_cfg = dict()
