_base_ = 'tiny_ce_cifar100lt.py'

custom_hooks = [dict(type='RefitHook', refit=dict(type='WeightScalingRefit'))]
