_base_ = [
    '../_base_/datasets/cifar100lt.py',
    '../_base_/models/resnet32.py',
    '../_base_/schedules/cifarlt.py',
    '../_base_/default_runtime.py',
]
