# Context labels: none.
_base_ = 'tiny_cbam_scenes.py'

data_preprocessor = dict(batch_augments=dict(augments=[dict(type='Mixup', alpha=0.1)]))
