optim_wrapper = dict(optimizer=dict(type='SGD', lr=0.1, momentum=0.9, nesterov=True, weight_decay=5e-4))
param_scheduler = [dict(type='CosineAnnealingLR', by_epoch=False)]
train_cfg = dict(by_epoch=True, max_epochs=12, val_interval=12)
auto_scale_lr = dict(base_batch_size=64)
