# Context labels: in training.
_base_ = 'tiny_irm_scenes.py'

stages = dict(plain=None)
custom_hooks = [dict(type='PartitionHook', search=dict(type='TrueContextSearch'))]
train_cfg = dict(max_epochs=34)
