_base_ = 'tiny_lucir_dde_cifar100.py'

custom_hooks = [dict(type='ImprintHook'), dict(type='DDEHook', exact=True)]
