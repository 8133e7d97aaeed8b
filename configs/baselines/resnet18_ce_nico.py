_base_ = [
    '../_base_/datasets/nico.py',
    '../_base_/models/resnet18.py',
    '../_base_/schedules/nico.py',
    '../_base_/default_runtime.py',
]
