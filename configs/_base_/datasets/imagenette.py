# ImagenetteContexts under strong bias. Training has no pipeline: whole batches are augmented on the device.
image_size = 64
data_preprocessor = dict(
    num_classes=10,
    mean=[123.675, 116.28, 103.53],
    std=[58.395, 57.12, 57.375],
    augments=[dict(type='BatchRandomCrop', padding=8, padding_mode='reflect'), dict(type='BatchRandomFlip')],
)
test_pipeline = [dict(type='PackInputs', algorithm_keys=['context', 'context_group'])]

train_dataloader = dict(
    batch_size=64,
    num_workers=0,
    drop_last=True,
    dataset=dict(type='ImagenetteContexts', split='train'),
    sampler=dict(type='DefaultSampler'),
)
val_dataloader = dict(
    batch_size=128,
    num_workers=0,
    dataset=dict(type='ImagenetteContexts', split='val', pipeline=test_pipeline),
    sampler=dict(type='DefaultSampler', shuffle=False),
)
test_dataloader = dict(
    val_dataloader, dataset=dict(type='ImagenetteContexts', split='test', pipeline=test_pipeline)
)

val_evaluator = [dict(type='Accuracy'), dict(type='BalancedAccuracy'), dict(type='ContextAccuracy')]
test_evaluator = val_evaluator
val_cfg = dict()
test_cfg = dict()
