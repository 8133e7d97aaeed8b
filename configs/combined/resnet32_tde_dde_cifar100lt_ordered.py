_base_ = '../baselines/resnet32_lucir_cifar100lt_ordered.py'

model = dict(
    # With the last ReLU, all features share the direction that TDE takes away.
    backbone=dict(signed=False),
    head=dict(type='TDEHead', layer=dict(groups=2, gamma=1 / 32, scale=16, learn_scale=False), alpha='auto'),
    losses=dict(classify=dict(type='CollidingEffectTerm'), features=dict(loss_weight=10), ranking=None),
)
# Balanced softmax keeps a later step's own imbalance out of the weights.
incremental = dict(later=dict(model=dict(losses=dict(classify=dict(base=dict(type='BalancedSoftmaxTerm'))))))
custom_hooks = [
    # The old classes' weights carry the long tail's bias, so they go on training.
    dict(type='ImprintHook', freeze_old=False),
    dict(type='DDEHook', epochs=0),
    dict(type='RefitHook', refit=dict(type='OffsetRefit')),
    dict(type='FittedAlphaHook'),
]
