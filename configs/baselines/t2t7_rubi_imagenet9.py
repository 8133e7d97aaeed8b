_base_ = 't2t7_ce_imagenet9.py'

model = dict(losses=dict(rubi=dict(type='RUBiTerm', backbone=dict(type='BagNet', depth=18), in_channels=512)))
