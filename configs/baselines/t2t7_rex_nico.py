_base_ = 't2t7_irm_nico.py'

model = dict(losses=dict(penalty=dict(type='RExTerm')))
