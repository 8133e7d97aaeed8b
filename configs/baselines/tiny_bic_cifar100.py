_base_ = 'tiny_replay_cifar100.py'

# Validation prefers the first step's rate throughout.
incremental = dict(held_out=1, later=None)
model = dict(losses=dict(classify=dict(type='SoftDistillationTerm')))
custom_hooks = [dict(type='BiasCorrectionHook')]
