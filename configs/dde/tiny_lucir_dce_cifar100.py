_base_ = 'tiny_lucir_dde_cifar100.py'

model = dict(head=dict(alpha=0))
