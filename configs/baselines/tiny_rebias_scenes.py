# Context labels: none.
_base_ = 'tiny_cbam_scenes.py'

model = dict(
    losses=dict(
        classify=dict(type='CrossEntropyTerm'),
        rebias=dict(
            type='ReBiasTerm', backbone=dict(type='LocalNet', channels=32), in_channels=64, loss_weight=10
        ),
    )
)
