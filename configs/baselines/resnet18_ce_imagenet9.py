_base_ = [
    '../_base_/datasets/imagenet9.py',
    '../_base_/models/resnet18.py',
    '../_base_/schedules/imagenet9.py',
    '../_base_/default_runtime.py',
]
