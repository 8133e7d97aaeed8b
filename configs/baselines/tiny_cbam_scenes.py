_base_ = [
    '../_base_/datasets/scenes.py',
    '../_base_/models/tiny_cbam.py',
    '../_base_/schedules/tiny.py',
    '../_base_/default_runtime.py',
]
