# CaaM as a neck on an unchanged, pretrained backbone. Context labels: none.
_base_ = '../baselines/resnet50_ce_waterbirds.py'

# The partition is cut from the doubts of a linear classifier, after one epoch.
stages = dict(
    plain=dict(
        model=dict(_base_.model, freeze_backbone=True),
        train_dataloader=dict(sampler=dict(type='DefaultSampler')),
        train_cfg=dict(max_epochs=1),
        custom_hooks=[],
    ),
)

model = dict(
    neck=dict(type='CaaMNeck', in_channels=2048),
    head=dict(type='InvariantHead', num_splits=4),
    losses=dict(
        splits=dict(type='SplitRiskTerm', loss_weight=1 / 4),
        variance=dict(type='WeightVarianceTerm', loss_weight=5e4),
        mixed=dict(type='CrossEntropyTerm', stream='mixed'),
    ),
)
train_dataloader = dict(sampler=dict(type='SplitSampler', num_splits=4))
custom_hooks = [dict(type='PartitionHook', search=dict(type='RankedSearch'))]
train_cfg = dict(max_epochs=49)
