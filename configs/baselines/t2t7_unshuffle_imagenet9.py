_base_ = 't2t7_irm_imagenet9.py'

model = dict(
    head=dict(
        type='InvariantHead', num_splits=4, with_mixed=False, layer=dict(type='LinearLayer', bias=True)
    ),
    losses=dict(
        _delete_=True,
        splits=dict(type='SplitRiskTerm', loss_weight=1 / 4),
        # The authors' 5e4, which is for 9 × 256 weights.
        variance=dict(type='WeightVarianceTerm', loss_weight=5e4 * (5120 / 2304) ** 2),
    ),
)
