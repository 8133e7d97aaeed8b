_base_ = 'tiny_lucir_dde_cifar100.py'

model = dict(losses=dict(classify=dict(type='CrossEntropyTerm')))
