_base_ = 'resnext50_tde_imagenetlt.py'

model = dict(head=dict(layer=dict(groups=1, gamma=0, squash=True), alpha='auto'))
