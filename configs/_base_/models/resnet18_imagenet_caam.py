# Our recipe on that network, without the parts that add nothing on photos.
_base_ = 'resnet18_imagenet.py'

# A ResNet's first blocks see colour and texture, so what they say about the class is mostly context.
early = dict(
    _base_.model.backbone, num_stages=1, strides=(1,), dilations=(1,), out_indices=(0,), frozen_stages=1
)
stages = dict(
    plain=dict(
        model=dict(_base_.model, backbone=early, head=dict(type='PlainHead', in_channels=64)),
        train_dataloader=dict(sampler=dict(type='DefaultSampler')),
        train_cfg=dict(max_epochs=0),
        custom_hooks=[],
        # Only its features are read, so there is nothing to test.
        **{f'{phase}_{key}': None for phase in ('val', 'test') for key in ('dataloader', 'cfg', 'evaluator')},
    ),
)

custom_hooks = [dict(type='PartitionHook', held_out=True)]
