# TPCIL has no released code, and these settings are not checked against its authors'.
_base_ = 'resnet32_lucir_cifar100_t5.py'

model = dict(losses=dict(features=None, ranking=None, topology=dict(type='TopologyTerm', loss_weight=15)))
memory = dict(type='GraphMemory')
custom_hooks = [*_base_.custom_hooks, dict(type='TopologyHook')]
incremental = dict(
    later=dict(
        lr_factor=0.1,
        param_scheduler=[dict(type='MultiStepLR', milestones=[30, 60], gamma=0.1)],
        train_cfg=dict(max_epochs=90),
    )
)
