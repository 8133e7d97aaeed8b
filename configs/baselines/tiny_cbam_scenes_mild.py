_base_ = './tiny_cbam_scenes.py'

train_dataloader = dict(dataset=dict(bias='mild'))
val_dataloader = dict(dataset=dict(bias='mild'))
test_dataloader = dict(dataset=dict(bias='mild'))
