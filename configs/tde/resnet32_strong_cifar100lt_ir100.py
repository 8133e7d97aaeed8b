# Our strongest recipe: the de-confound classifier with balanced softmax, trained on harder images.
_base_ = 'resnet32_tde_cifar100lt_ir100.py'

# The loss already balances the classes, so validation usually leaves α near 0.
model = dict(head=dict(alpha='auto'), losses=dict(balanced=dict(type='BalancedSoftmaxTerm')))

train_pipeline = [
    dict(type='NumpyToPIL'),
    dict(type='torchvision/RandAugment', num_ops=2, magnitude=9),
    dict(type='PILToNumpy'),
    dict(type='Cutout', shape=16, prob=1.0),
    dict(type='PackInputs'),
]
train_dataloader = dict(batch_size=128, num_workers=4, dataset=dict(dataset=dict(pipeline=train_pipeline)))

optim_wrapper = dict(optimizer=dict(lr=0.1, weight_decay=1.5e-3, nesterov=True))
param_scheduler = [
    dict(type='LinearLR', start_factor=0.01, end=5, convert_to_iter_based=True),
    dict(type='CosineAnnealingLR', by_epoch=False),
]
auto_scale_lr = dict(base_batch_size=128)
