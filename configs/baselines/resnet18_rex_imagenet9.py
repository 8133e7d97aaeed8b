_base_ = 'resnet18_irm_imagenet9.py'

model = dict(losses=dict(penalty=dict(type='RExTerm')))
