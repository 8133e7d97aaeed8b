# Context labels: none.
_base_ = 'tiny_cbam_scenes.py'

train_dataloader = dict(
    dataset=dict(pipeline=[dict(type='Cutout', shape=8, prob=1.0), dict(type='PackInputs')])
)
