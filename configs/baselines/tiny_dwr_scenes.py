# Context labels: none.
_base_ = 'tiny_cbam_scenes.py'

train_dataloader = dict(sampler=dict(type='WeightedSampler'))
custom_hooks = [
    dict(type='SampleWeightHook', weighting=dict(type='DWRWeighting', evenness=1), begin=3, interval=3)
]
