_base_ = [
    '../_base_/datasets/imagenette.py',
    '../_base_/models/resnet18_cbam.py',
    '../_base_/schedules/tiny.py',
    '../_base_/default_runtime.py',
]

# A quarter of the width, so that it trains in minutes on a CPU. The last maps have 4 × 4 cells.
model = dict(
    backbone=dict(small_stem=True, stem_channels=16, base_channels=16, strides=(2, 2, 2, 1)),
    head=dict(in_channels=128),
)
train_cfg = dict(max_epochs=50)
