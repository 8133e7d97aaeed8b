_base_ = 'tiny_ce_cifar100lt.py'

# The two stages together see as many images as the baseline.
stages = dict(
    plain=dict(
        model=_base_.model,
        train_dataloader=dict(sampler=dict(type='DefaultSampler')),
        optim_wrapper=dict(paramwise_cfg=None),
        train_cfg=dict(max_epochs=24),
        custom_hooks=[],
    ),
)

model = dict(
    neck=dict(type='ModulatedAttention', in_channels=128, map_size=4),
    head=dict(type='MemoryHead'),
    losses=dict(cross_entropy=dict(type='CrossEntropyTerm'), centroids=dict(type='CentroidTerm')),
)
train_dataloader = dict(sampler=dict(type='ClassSampler'))
custom_hooks = [dict(type='MemoryHook')]
train_cfg = dict(max_epochs=6)
optim_wrapper = dict(
    paramwise_cfg=dict(custom_keys={part: dict(lr_mult=0.1) for part in ('backbone', 'neck', 'centroids')})
)
