_base_ = 'resnet18_irm_nico.py'

model = dict(
    # The authors' code passes each split through the network alone.
    backbone=dict(norm_cfg=dict(type='SplitBN')),
    head=dict(type='InvariantHead', num_splits=4, with_mixed=False),
    losses=dict(
        _delete_=True,
        splits=dict(type='SplitRiskTerm', loss_weight=1 / 4),
        variance=dict(type='WeightVarianceTerm', loss_weight=5e5),
    ),
)
