_base_ = 't2t7_ce_nico.py'

_base_.train_dataloader.dataset.pipeline.insert(-1, dict(type='Cutout', shape=56, prob=1.0))
