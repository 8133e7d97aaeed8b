# All three methods in one model.
_base_ = 'tiny_replay_scenes.py'

# CaaM's first stage, as in tiny_caam_scenes.py. Every step has its own.
stages = dict(
    plain=dict(
        model=dict(
            type='CausalClassifier',
            backbone=dict(type='LocalNet', channels=32),
            neck=dict(type='GlobalAveragePooling'),
            head=dict(type='PlainHead', in_channels=64),
        ),
        train_dataloader=dict(sampler=dict(type='DefaultSampler')),
        optim_wrapper=dict(optimizer=dict(lr=0.1, nesterov=False, weight_decay=5e-4)),
        param_scheduler=[dict(type='CosineAnnealingLR', by_epoch=False)],
        train_cfg=dict(max_epochs=3),
        custom_hooks=[],
    ),
)

model = dict(
    backbone=dict(type='CaaMResNet', caam_blocks=1),
    head=dict(
        type='InvariantTDEHead',
        num_splits=4,
        layer=dict(type='NormalizedLayer', groups=2, gamma=1 / 32, scale=8),
        alpha='auto',
    ),
    losses=dict(
        classify=dict(type='CollidingEffectTerm', base=dict(type='SplitRiskTerm', loss_weight=1 / 4)),
        variance=dict(type='WeightVarianceTerm'),
        mixed=dict(type='CrossEntropyTerm', stream='mixed'),
        features=dict(type='FeatureDistillationTerm', loss_weight=1),
    ),
    intervention=dict(type='ContextSwap', context_area=0),
)
train_dataloader = dict(sampler=dict(type='SplitSampler', num_splits=4))

caam_hooks = [dict(type='PartitionHook', search=dict(type='RankedSearch'))]
tde_hooks = [dict(type='AlphaHook')]
dde_hooks = [dict(type='ImprintHook'), dict(type='DDEHook')]
custom_hooks = caam_hooks + tde_hooks + dde_hooks

# With the first stage's epochs, as many images as the baseline sees.
train_cfg = dict(max_epochs=31)
optim_wrapper = dict(optimizer=dict(lr=0.2))
incremental = dict(later=dict(lr_factor=0.75))
