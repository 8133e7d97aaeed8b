model = dict(
    type='CausalClassifier',
    backbone=dict(type='CIFARResNet', depth=32, signed=True, out_indices=(0, 1, 2)),
    neck=dict(type='GlobalAveragePooling'),
    head=dict(type='PlainHead', in_channels=64, layer=dict(type='ProxyLayer', proxies=10)),
    losses=dict(
        classify=dict(type='NCATerm', margin=0.6),
        features=dict(type='FeatureDistillationTerm', loss_weight=1, grows_with='all'),
        spatial=dict(type='SpatialDistillationTerm', loss_weight=3),
    ),
)
custom_hooks = [
    dict(type='ImprintHook'),
    dict(type='BalancedFinetuneHook', loss=model['losses']['classify'], lr=0.05),
]
