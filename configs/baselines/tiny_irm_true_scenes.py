# Context labels: in training.
_base_ = 'tiny_irm_scenes.py'

stages = dict(plain=None)
model = dict(losses=dict(penalty=dict(loss_weight=1)))
custom_hooks = [dict(type='PartitionHook', search=dict(type='TrueContextSearch'))]
train_cfg = dict(max_epochs=34)
