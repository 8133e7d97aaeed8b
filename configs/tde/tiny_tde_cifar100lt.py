_base_ = '../baselines/tiny_ce_cifar100lt.py'

model = dict(
    head=dict(type='TDEHead', layer=dict(type='NormalizedLayer', groups=2, gamma=1 / 32), alpha='auto')
)
optim_wrapper = dict(optimizer=dict(lr=0.2, weight_decay=2e-3))
custom_hooks = [dict(type='AlphaHook', prior='balanced')]
