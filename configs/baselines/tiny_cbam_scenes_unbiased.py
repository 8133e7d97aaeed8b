# The ceiling: the same model, trained on every context in equal numbers.
_base_ = './tiny_cbam_scenes.py'

train_dataloader = dict(dataset=dict(bias='unbiased'))
val_dataloader = dict(dataset=dict(bias='unbiased'))
test_dataloader = dict(dataset=dict(bias='unbiased'))
