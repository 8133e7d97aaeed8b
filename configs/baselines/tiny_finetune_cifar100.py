_base_ = 'tiny_replay_cifar100.py'

incremental = dict(exemplars_per_class=0)
