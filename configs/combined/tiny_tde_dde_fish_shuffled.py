# The parts of tiny_tde_dde_cifar100lt_shuffled.py, without its offsets.
_base_ = '../tde/tiny_tde_fish.py'

later = dict(lr_factor=0.3, model=dict(losses=dict(classify=dict(base=dict(type='BalancedSoftmaxTerm')))))
incremental = dict(steps=[11, 4, 4, 4], class_order='shuffled', later=later)
memory = dict(type='ImageMemory', per_class=20)
model = dict(
    losses=dict(
        classify=dict(type='CollidingEffectTerm'),
        features=dict(type='FeatureDistillationTerm', loss_weight=1),
    )
)
custom_hooks = [
    dict(type='ImprintHook', freeze_old=False),
    dict(type='DDEHook', epochs=0),
    dict(type='FittedAlphaHook'),
]
