_base_ = [
    '../_base_/datasets/imagenet_steps.py',
    '../_base_/models/resnet18_lucir.py',
    '../_base_/schedules/imagenet_lucir.py',
    '../_base_/default_runtime.py',
]
