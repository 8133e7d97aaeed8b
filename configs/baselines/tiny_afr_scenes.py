# Context labels: none. Plain accuracy on the validation set chooses γ.
_base_ = 'tiny_cbam_scenes.py'

train_dataloader = dict(sampler=dict(type='WeightedSampler', held_out=0.2))
custom_hooks = [dict(type='RefitHook', refit=dict(type='DoubtRefit'))]
