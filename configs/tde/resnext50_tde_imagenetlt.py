_base_ = '../baselines/resnext50_ce_imagenetlt.py'

model = dict(head=dict(type='TDEHead', layer=dict(type='NormalizedLayer', groups=2, gamma=1 / 32), alpha=3.0))
custom_hooks = [dict(type='AlphaHook', prior='balanced')]
