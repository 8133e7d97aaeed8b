_base_ = 'tiny_replay_cifar100.py'

# The ceiling: every old image is kept.
incremental = dict(exemplars_per_class=450, later=None)
