# Without CaaM.
_base_ = 'tiny_replay_scenes.py'

model = dict(
    head=dict(
        type='TDEHead', layer=dict(type='NormalizedLayer', groups=2, gamma=1 / 32, scale=8), alpha='auto'
    ),
    losses=dict(
        classify=dict(type='CollidingEffectTerm'),
        features=dict(type='FeatureDistillationTerm', loss_weight=1),
    ),
)
custom_hooks = [dict(type='AlphaHook'), dict(type='ImprintHook'), dict(type='DDEHook')]
optim_wrapper = dict(optimizer=dict(lr=0.2))
incremental = dict(later=dict(lr_factor=0.75))
