_base_ = 'tiny_ce_cifar100lt.py'

optim_wrapper = dict(optimizer=dict(lr=0.1))
model = dict(
    head=dict(layer=dict(type='NormalizedLayer', scale=30)),
    losses=dict(ldam=dict(type='LDAMTerm', max_margin=15, begin=0.8)),
)
