_base_ = 'tiny_ce_cifar100lt.py'

model = dict(losses=dict(balanced=dict(type='ClassBalancedTerm', beta=0.99)))
