_base_ = 'resnet32_tde_cifar100lt_ir100.py'

model = dict(head=dict(alpha=1.0))
data_preprocessor = dict(num_classes=10, mean=[125.307, 122.961, 113.858], std=[62.993, 62.089, 66.705])
train_dataloader = dict(dataset=dict(dataset=dict(num_classes=10)))
val_dataloader = dict(dataset=dict(val_per_class=500, dataset=dict(num_classes=10)))
test_dataloader = dict(dataset=dict(num_classes=10))
