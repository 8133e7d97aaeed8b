_base_ = 'tiny_cosine_tde_cifar100lt.py'

model = dict(head=dict(alpha=0))
custom_hooks = []
