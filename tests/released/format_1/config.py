# The run that wrote the files beside this one. It stands alone, so that no shipped config can change it.
custom_imports = dict(imports=['mmcaam.register'])
default_scope = 'mmpretrain'
runner_type = 'mmpretrain.StagedRunner'
randomness = dict(seed=0)

data_preprocessor = dict(
    mean=[127.5] * 3, std=[63.75] * 3, augments=[dict(type='BatchRandomCrop', padding=2)]
)
model = dict(
    type='CausalClassifier',
    backbone=dict(
        type='CaaMResNet',
        depth=18,
        caam_blocks=2,
        small_stem=True,
        stem_channels=8,
        base_channels=4,
        num_stages=2,
        strides=(1, 1),
        dilations=(1, 1),
        out_indices=(1,),
    ),
    neck=dict(type='GlobalAveragePooling'),
    head=dict(type='InvariantHead', in_channels=8, num_classes=10, num_splits=2),
    losses=dict(
        splits=dict(type='SplitRiskTerm'),
        variance=dict(type='WeightVarianceTerm', loss_weight=100),
        mixed=dict(type='CrossEntropyTerm', stream='mixed'),
    ),
    intervention=dict(type='ContextSwap'),
)
train_dataloader = dict(
    batch_size=32,
    dataset=dict(type='ContextDigits', split='train'),
    sampler=dict(type='SplitSampler', num_splits=2),
)
test_dataloader = dict(
    batch_size=32,
    dataset=dict(type='ContextDigits', split='test', indices=32, pipeline=[dict(type='PackInputs')]),
    sampler=dict(type='DefaultSampler', shuffle=False),
)
test_cfg = dict()
test_evaluator = dict(type='Accuracy')
optim_wrapper = dict(optimizer=dict(type='SGD', lr=0.05, momentum=0.9))
param_scheduler = [dict(type='MultiStepLR', milestones=[1], end=2)]
train_cfg = dict(by_epoch=True, max_epochs=1)
custom_hooks = [dict(type='PartitionHook', search=dict(type='RandomSearch'))]
