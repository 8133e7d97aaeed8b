_base_ = ['../_base_/datasets/waterbirds.py', '../_base_/default_runtime.py']

weights = dict(type='Pretrained', checkpoint='https://download.pytorch.org/models/resnet50-0676ba61.pth')
model = dict(
    type='CausalClassifier',
    backbone=dict(type='ResNet', depth=50, init_cfg=weights),
    neck=dict(type='GlobalAveragePooling'),
    head=dict(type='PlainHead', in_channels=2048),
)
optim_wrapper = dict(optimizer=dict(type='SGD', lr=3e-3, momentum=0.9, weight_decay=1e-4))
param_scheduler = [dict(type='CosineAnnealingLR', by_epoch=False)]
train_cfg = dict(by_epoch=True, max_epochs=50, val_interval=5)
