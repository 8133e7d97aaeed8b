# CIFAR has no validation set, and the test set must choose nothing, so there is no validation here.
data_preprocessor = dict(
    num_classes=100,
    mean=[129.304, 124.070, 112.434],
    std=[68.170, 65.392, 70.418],
    augments=[dict(type='BatchRandomCrop', padding=4), dict(type='BatchRandomFlip')],
)

train_dataloader = dict(
    batch_size=128,
    num_workers=0,
    dataset=dict(type='CIFARArrays', num_classes=100, split='train'),
    sampler=dict(type='DefaultSampler'),
)
test_dataloader = dict(
    batch_size=256,
    num_workers=0,
    dataset=dict(type='CIFARArrays', num_classes=100, split='test', pipeline=[dict(type='PackInputs')]),
    sampler=dict(type='DefaultSampler', shuffle=False),
)
test_evaluator = dict(type='Accuracy')
test_cfg = dict()
