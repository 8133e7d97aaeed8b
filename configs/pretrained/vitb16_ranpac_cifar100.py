_base_ = 'vitb16_aper_cifar100.py'

model = dict(backbone=dict(with_original=False), head=dict(type='RandomFeatureHead', in_channels=768))
whole = [dict(type='Resize', scale=224, interpolation='bicubic', backend='pillow'), dict(type='PackInputs')]
test_dataloader = dict(dataset=dict(pipeline=whole))
incremental = dict(steps=[10] * 10)
