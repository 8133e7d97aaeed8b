_base_ = 'tiny_ce_cifar100lt.py'

data_preprocessor = dict(batch_augments=dict(augments=[dict(type='Mixup', alpha=0.2)]))
