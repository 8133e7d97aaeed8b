# The paper's recipe: M = 2, four splits, and the Gumbel search.
_base_ = '../baselines/resnet18_cbam_nico.py'

# The first partition comes from a plain ResNet, trained on the same schedule.
stages = dict(
    plain=dict(
        model=dict(
            type='CausalClassifier',
            backbone=dict(type='ResNet', depth=18),
            neck=dict(type='GlobalAveragePooling'),
            head=dict(type='PlainHead', in_channels=512),
        ),
        train_dataloader=dict(batch_size=128, sampler=dict(type='DefaultSampler')),
        custom_hooks=[],
    ),
)

model = dict(
    backbone=dict(type='CaaMResNet', caam_blocks=2),
    head=dict(type='InvariantHead', num_splits=4),
    losses=dict(
        splits=dict(type='SplitRiskTerm', loss_weight=1 / 4),
        variance=dict(type='WeightVarianceTerm', loss_weight=5e5),
        mixed=dict(type='CrossEntropyTerm', stream='mixed', rows='uniform'),
    ),
)
# A step takes 32 images from each split, and 128 from the whole set for the mixed stream.
# The authors' epoch uses up their largest split, which comes to four times the set's size in draws.
train_dataloader = dict(
    batch_size=256, sampler=dict(type='SplitSampler', num_splits=4, uniform_share=0.5, repeats=4)
)
custom_hooks = [dict(type='PartitionHook', search=dict(type='GumbelSearch'), begin=40, interval=20)]
