_base_ = 'tiny_replay_cifar100.py'

incremental = dict(held_out=1)
model = dict(losses=dict(classify=dict(type='SoftDistillationTerm')))
custom_hooks = [dict(type='BiasCorrectionHook')]
