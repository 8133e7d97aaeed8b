_base_ = 'resnet18_irm_nico.py'

model = dict(losses=dict(penalty=dict(type='RExTerm')))
