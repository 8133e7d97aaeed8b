# The paper's streams and invariant loss, learned in a neck on the frozen network.
_base_ = 'resnet18_caam_office.py'

model = dict(
    neck=dict(type='CaaMNeck', in_channels=512),
    head=dict(type='InvariantHead', num_splits=4),
    losses=dict(
        splits=dict(type='SplitRiskTerm', loss_weight=1 / 4),
        variance=dict(type='WeightVarianceTerm', loss_weight=5e4),
        mixed=dict(type='CrossEntropyTerm', stream='mixed'),
    ),
)
