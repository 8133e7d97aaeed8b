_base_ = 'resnet18_cbam_nico.py'

model = dict(losses=dict(rubi=dict(type='RUBiTerm', backbone=dict(type='BagNet', depth=18), in_channels=512)))
