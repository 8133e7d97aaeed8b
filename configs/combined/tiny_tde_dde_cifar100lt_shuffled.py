_base_ = 'tiny_tde_dde_cifar100lt_ordered.py'

incremental = dict(class_order='shuffled')
# Here the later steps bring large classes too, from which the features can still learn.
model = dict(losses=dict(features=dict(loss_weight=1)))
