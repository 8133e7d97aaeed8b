_base_ = 'tiny_ce_cifar100lt.py'

model = dict(losses=dict(bilateral=dict(type='BilateralTerm')))
train_dataloader = dict(sampler=dict(type='ClassSampler', power=-1, uniform_share=0.5))
