_base_ = 'tiny_class_means_cifar100.py'

model = dict(head=dict(ridge=0.1))
