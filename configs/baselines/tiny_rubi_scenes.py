# Context labels: none.
_base_ = 'tiny_cbam_scenes.py'

model = dict(
    losses=dict(rubi=dict(type='RUBiTerm', backbone=dict(type='LocalNet', channels=32), in_channels=64))
)
