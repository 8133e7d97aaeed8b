# Mnemonics on LUCIR, with both levels of the paper. The released code has one level, on iCaRL.
_base_ = 'resnet32_lucir_cifar100_t5.py'

# The authors' order of the classes, which is not DDE's.
incremental = dict(class_order=1993)
model = dict(backbone=dict(rescale_later=True))
memory = dict(type='MnemonicsMemory')
custom_hooks = [*_base_.custom_hooks, dict(type='BalancedFinetuneHook', epochs=50, lr=0.01)]
