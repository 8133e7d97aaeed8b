_base_ = 't2t7_ce_nico.py'

data_preprocessor = dict(batch_augments=dict(augments=[dict(type='Mixup', alpha=0.2)]))
