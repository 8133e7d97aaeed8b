_base_ = 't2t7_irm_imagenet9.py'

model = dict(losses=dict(penalty=dict(type='RExTerm')))
