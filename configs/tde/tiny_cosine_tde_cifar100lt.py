_base_ = 'tiny_tde_cifar100lt.py'

model = dict(head=dict(layer=dict(groups=1, gamma=0)))
