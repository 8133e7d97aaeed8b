# Context labels: none.
_base_ = 'tiny_irm_scenes.py'

model = dict(losses=dict(penalty=dict(type='RExTerm')))
