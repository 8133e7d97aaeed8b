# DINOv2-small on 10 × 10 patches, where 16 × 16 is usual, so that two CPU cores get through CIFAR-100.
network = dict(type='TransformersNetwork', pretrained='facebook/dinov2-small', size=140, amp=True)
colours = dict(mean=[123.675, 116.28, 103.53], std=[58.395, 57.12, 57.375])
pipeline = [dict(type='Resize', scale=140, interpolation='bicubic'), dict(type='PackInputs')]

model = dict(
    type='CausalClassifier',
    backbone=network,
    head=dict(type='PlainHead', in_channels=384),
    freeze_backbone=True,
)
train_cfg = dict(by_epoch=True, max_epochs=0)
