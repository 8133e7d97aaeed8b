# ContextScenes under strong bias. Training has no pipeline: whole batches are augmented on the device.
data_preprocessor = dict(
    num_classes=10,
    mean=[127.5, 127.5, 127.5],
    std=[63.75, 63.75, 63.75],
    augments=[dict(type='BatchRandomCrop', padding=2, padding_mode='reflect'), dict(type='BatchRandomFlip')],
)
test_pipeline = [dict(type='PackInputs', algorithm_keys=['context', 'context_group'])]

train_dataloader = dict(
    batch_size=64,
    num_workers=0,
    dataset=dict(type='ContextScenes', split='train'),
    sampler=dict(type='DefaultSampler'),
)
val_dataloader = dict(
    batch_size=256,
    num_workers=0,
    dataset=dict(type='ContextScenes', split='val', pipeline=test_pipeline),
    sampler=dict(type='DefaultSampler', shuffle=False),
)
boxes_pipeline = [dict(type='PackInputs', algorithm_keys=['context', 'context_group', 'gt_bboxes'])]
test_dataloader = dict(
    val_dataloader, dataset=dict(type='ContextScenes', split='test', pipeline=boxes_pipeline)
)

val_evaluator = [dict(type='Accuracy'), dict(type='ContextAccuracy'), dict(type='GroupAccuracy')]
test_evaluator = [*val_evaluator, dict(type='AttentionAccuracy')]
val_cfg = dict()
test_cfg = dict()
