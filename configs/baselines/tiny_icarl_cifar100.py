_base_ = 'tiny_replay_cifar100.py'

model = dict(
    # Each class has a sigmoid, which should start low.
    head=dict(type='PrototypeHead', init_cfg=dict(type='Normal', layer='Linear', std=0.01, bias_prob=0.03)),
    losses=dict(classify=dict(type='SigmoidDistillationTerm')),
)
custom_hooks = [dict(type='PrototypeHook', source='exemplars')]
