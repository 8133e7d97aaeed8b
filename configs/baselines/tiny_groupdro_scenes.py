# Context labels: in training.
_base_ = 'tiny_cbam_scenes.py'

# Ten classes, each in seven contexts.
model = dict(losses=dict(classify=dict(type='GroupDROTerm', num_splits=70, step_size=1e-4, adjustment=2)))
train_dataloader = dict(sampler=dict(type='SplitSampler', num_splits=70))
custom_hooks = [dict(type='PartitionHook', search=dict(type='GroupSearch'))]
