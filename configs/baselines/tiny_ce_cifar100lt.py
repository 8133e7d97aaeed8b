_base_ = [
    '../_base_/datasets/cifar100lt.py',
    '../_base_/models/resnet32.py',
    '../_base_/schedules/tiny_cifarlt.py',
    '../_base_/default_runtime.py',
]

# ResNet-32's shape, with one block in each group and maps of half the size.
model = dict(backbone=dict(depth=8, stem_stride=2))
train_dataloader = dict(batch_size=128)
