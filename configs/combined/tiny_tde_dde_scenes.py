# Without CaaM.
_base_ = 'tiny_replay_scenes.py'

model = dict(
    head=dict(type='TDEHead', alpha='auto'),
    losses=dict(
        classify=dict(type='CollidingEffectTerm'),
        features=dict(type='FeatureDistillationTerm', loss_weight=5),
    ),
)
custom_hooks = [dict(type='AlphaHook'), dict(type='ImprintHook'), dict(type='DDEHook')]
