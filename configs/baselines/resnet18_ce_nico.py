_base_ = 'resnet18_cbam_nico.py'

model = dict(backbone=dict(type='ResNet'))
