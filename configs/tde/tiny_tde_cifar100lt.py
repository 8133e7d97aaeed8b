_base_ = '../baselines/tiny_ce_cifar100lt.py'

model = dict(
    head=dict(type='TDEHead', layer=dict(type='NormalizedLayer', groups=2, gamma=1 / 32), alpha='auto')
)
custom_hooks = [dict(type='AlphaHook', prior='balanced')]
