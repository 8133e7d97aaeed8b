_base_ = 'resnet18_cbam_imagenette.py'

train_dataloader = dict(dataset=dict(bias='mild'))
val_dataloader = dict(dataset=dict(bias='mild'))
test_dataloader = dict(dataset=dict(bias='mild'))
