_base_ = 'vitb16_simplecil_cifar100.py'

model = dict(head=dict(type='CovarianceHead'))
# Bilinear and without rounding, as the authors resize tensors.
whole = [dict(type='SmoothResize', size=224), dict(type='PackInputs')]
train_dataloader = dict(dataset=dict(pipeline=whole))
test_dataloader = dict(dataset=dict(pipeline=whole))
incremental = dict(steps=[10] * 10, class_order=list(range(100)))
