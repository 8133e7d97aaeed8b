_base_ = [
    '../_base_/datasets/imagenette.py',
    '../_base_/models/tiny_cbam.py',
    '../_base_/schedules/tiny.py',
    '../_base_/default_runtime.py',
]

image_size = 32
_base_.data_preprocessor.augments[0].padding = 4
