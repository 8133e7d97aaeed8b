_base_ = 'resnet18_cbam_imagenet9.py'

data_preprocessor = dict(batch_augments=dict(augments=[dict(type='Mixup', alpha=0.2)]))
