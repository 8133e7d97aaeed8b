_base_ = 'tiny_ce_cifar100lt.py'

model = dict(losses=dict(equalization=dict(type='EqualizationTerm', ignore_prob=0.9, rare_share=5e-3)))
