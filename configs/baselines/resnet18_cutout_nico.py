_base_ = 'resnet18_cbam_nico.py'

_base_.train_dataloader.dataset.pipeline.insert(-1, dict(type='Cutout', shape=56, prob=1.0))
