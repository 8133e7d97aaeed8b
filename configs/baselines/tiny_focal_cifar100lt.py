_base_ = 'tiny_ce_cifar100lt.py'

# The loss has a sigmoid for each class, which should start near 1 / 100.
model = dict(
    head=dict(init_cfg=dict(type='Normal', layer='Linear', std=0.01, bias_prob=0.01)),
    losses=dict(
        focal=dict(type='UpstreamTerm', loss=dict(type='FocalLoss', gamma=1.0, alpha=0.5, loss_weight=2.0))
    ),
)
