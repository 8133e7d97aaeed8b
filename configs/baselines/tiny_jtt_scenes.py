# Context labels: none.
_base_ = 'tiny_cbam_scenes.py'

stages = dict(plain=dict(train_cfg=dict(max_epochs=3), custom_hooks=[]))

train_dataloader = dict(sampler=dict(type='WeightedSampler'))
custom_hooks = [dict(type='SampleWeightHook', weighting=dict(type='ErrorWeighting', upweight=50))]
# With the first stage's epochs, as many images as the baseline sees.
train_cfg = dict(max_epochs=31)
