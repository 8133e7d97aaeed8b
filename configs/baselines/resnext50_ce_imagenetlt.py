_base_ = [
    '../_base_/datasets/imagenetlt.py',
    '../_base_/models/resnext50.py',
    '../_base_/schedules/imagenetlt.py',
    '../_base_/default_runtime.py',
]
