# Our recipe, from scratch on photos. Of the paper's method it keeps the sampling by a learned partition.
_base_ = '../baselines/resnet18_cbam_imagenette.py'

# A network too small to see shapes learns what the context says. The partition is cut from its doubts.
stages = dict(
    plain=dict(
        model=dict(
            type='CausalClassifier',
            backbone=dict(type='LocalNet', channels=32),
            neck=dict(type='GlobalAveragePooling'),
            head=dict(type='PlainHead', in_channels=64),
        ),
        train_dataloader=dict(sampler=dict(type='DefaultSampler')),
        optim_wrapper=dict(optimizer=dict(lr=0.2, weight_decay=5e-4)),
        param_scheduler=[dict(type='CosineAnnealingLR', by_epoch=False)],
        train_cfg=dict(max_epochs=3),
        custom_hooks=[],
    ),
)

model = dict(
    backbone=dict(out_indices=(0, 3)),
    neck=dict(type='FocusedPooling'),
    intervention=dict(type='ContextSwap', context_area=0),
)
train_dataloader = dict(sampler=dict(type='SplitSampler', num_splits=4))
custom_hooks = [dict(type='PartitionHook', search=dict(type='RankedSearch'))]
optim_wrapper = dict(optimizer=dict(lr=0.1))
# With the first stage's epochs, as many images and steps as the baseline has.
train_cfg = dict(max_epochs=47)
