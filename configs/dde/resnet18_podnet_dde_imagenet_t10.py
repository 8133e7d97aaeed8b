_base_ = 'resnet18_podnet_dde_imagenet_t5.py'

incremental = dict(steps=[500] + [50] * 10)
