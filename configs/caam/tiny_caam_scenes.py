_base_ = '../baselines/tiny_cbam_scenes.py'

# A network too small to see shapes learns what the context says. The partition is cut from its doubts.
stages = dict(
    plain=dict(
        model=dict(
            type='CausalClassifier',
            backbone=dict(type='LocalNet', channels=32),
            neck=dict(type='GlobalAveragePooling'),
            head=dict(type='PlainHead', in_channels=64),
        ),
        train_dataloader=dict(batch_size=32, sampler=dict(type='DefaultSampler')),
        optim_wrapper=dict(optimizer=dict(lr=0.1, nesterov=False, weight_decay=5e-4)),
        param_scheduler=[dict(type='CosineAnnealingLR', by_epoch=False)],
        train_cfg=dict(max_epochs=3),
        auto_scale_lr=dict(base_batch_size=32),
        custom_hooks=[],
        test_evaluator=_base_.val_evaluator,
    ),
)

model = dict(
    backbone=dict(type='CaaMResNet', caam_blocks=1, out_indices=(0, 1)),
    neck=dict(type='FocusedPooling'),
    head=dict(type='InvariantHead', num_splits=4),
    losses=dict(
        splits=dict(type='SplitRiskTerm', loss_weight=1 / 4),
        variance=dict(type='WeightVarianceTerm', loss_weight=5.7e5),
        mixed=dict(type='CrossEntropyTerm', stream='mixed'),
    ),
    intervention=dict(type='ContextSwap', context_area=0),
)
train_dataloader = dict(sampler=dict(type='SplitSampler', num_splits=4))
custom_hooks = [dict(type='PartitionHook', search=dict(type='RankedSearch'))]

# With the first stage's epochs, as many images as the baseline sees.
train_cfg = dict(max_epochs=31)
# Two cross-entropies train the backbone, so it takes a lower rate than the baseline.
optim_wrapper = dict(optimizer=dict(lr=0.075))
