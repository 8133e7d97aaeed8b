_base_ = 'resnet18_cbam_imagenet9.py'

model = dict(backbone=dict(type='ResNet'))
