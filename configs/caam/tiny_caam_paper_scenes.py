# The paper's method on the tiny network: a CBAM first stage, the Gumbel search, renewals and uniform rows.
# With two blocks, M is 1. The first stage stays short, so that the images seen are the baseline's.
_base_ = './tiny_caam_scenes.py'

_base_.stages.plain.model.backbone = dict(_base_.model.backbone, type='CBAMResNet')
_base_.stages.plain.model.backbone.pop('caam_blocks')
stages = dict(plain=dict(model=dict(head=dict(in_channels=48))))

model = dict(
    neck=dict(type='GlobalAveragePooling'), losses=dict(mixed=dict(rows='uniform')), intervention=None
)
train_dataloader = dict(sampler=dict(uniform_share=0.5))
optim_wrapper = dict(optimizer=dict(lr=0.15))
# As in the paper: from a fifth of the schedule on, after every tenth.
custom_hooks = [dict(type='PartitionHook', search=dict(type='GumbelSearch'), begin=6, interval=3)]
