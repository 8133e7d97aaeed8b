_base_ = 'resnet32_tde_cifar10lt_ir100.py'

train_dataloader = dict(dataset=dict(ratio=10))
val_dataloader = dict(dataset=dict(ratio=10))
