_base_ = 'tiny_replay_cifar100.py'

# Validation prefers the first step's rate throughout.
incremental = dict(later=None)
model = dict(
    backbone=dict(signed=True, out_indices=(0, 1, 2)),
    head=dict(layer=dict(type='ProxyLayer', proxies=10)),
    losses=dict(
        classify=dict(type='NCATerm', margin=0.6),
        features=dict(type='FeatureDistillationTerm', loss_weight=1, grows_with='all'),
        spatial=dict(type='SpatialDistillationTerm', loss_weight=3),
    ),
)
custom_hooks = [
    dict(type='ImprintHook'),
    # Small batches give these few exemplars as many updates as the paper's have.
    dict(type='BalancedFinetuneHook', loss=model['losses']['classify'], lr=0.05, batch_size=16),
]
