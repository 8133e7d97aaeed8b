_base_ = 'tiny_replay_cifar100.py'

model = dict(
    backbone=dict(signed=True),
    head=dict(layer=dict(type='NormalizedLayer', scale=1, learn_scale=True)),
    losses=dict(
        classify=dict(type='CrossEntropyTerm'),
        features=dict(type='FeatureDistillationTerm', loss_weight=5),
        ranking=dict(type='MarginRankingTerm', margin=0.5, rivals=2),
    ),
)
custom_hooks = [dict(type='ImprintHook')]
