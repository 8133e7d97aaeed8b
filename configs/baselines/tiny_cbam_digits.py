_base_ = './tiny_cbam_scenes.py'

# Digits are not mirrored.
data_preprocessor = dict(augments=[dict(type='BatchRandomCrop', padding=2, padding_mode='reflect')])
train_dataloader = dict(dataset=dict(type='ContextDigits'))
val_dataloader = dict(dataset=dict(type='ContextDigits'))
test_dataloader = dict(dataset=dict(type='ContextDigits'))
