_base_ = 'resnet18_lucir_dde_imagenetsub_t5.py'

incremental = dict(steps=[50] + [5] * 10)
