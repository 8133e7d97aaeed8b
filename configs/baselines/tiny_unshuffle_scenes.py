# Context labels: none.
_base_ = 'tiny_irm_scenes.py'

model = dict(
    head=dict(type='InvariantHead', num_splits=4, with_mixed=False),
    losses=dict(
        _delete_=True,
        splits=dict(type='SplitRiskTerm', loss_weight=1 / 4),
        variance=dict(type='WeightVarianceTerm', loss_weight=5.7e5),
    ),
)
