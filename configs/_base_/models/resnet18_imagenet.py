# torchvision's weights, which the published figures on BAR start from. Only the classifier trains:
# on Office-Caltech's validation photos, that is better than training the last stage too.
weights = dict(type='Pretrained', checkpoint='timm://resnet18.tv_in1k')
model = dict(
    type='CausalClassifier',
    backbone=dict(type='ResNet', depth=18, frozen_stages=4, init_cfg=weights),
    neck=dict(type='GlobalAveragePooling'),
    head=dict(type='PlainHead', in_channels=512),
)
optim_wrapper = dict(optimizer=dict(type='Adam', lr=3e-3, fused=True))
param_scheduler = [dict(type='CosineAnnealingLR', by_epoch=False)]
