optim_wrapper = dict(optimizer=dict(type='SGD', lr=0.6, momentum=0.9, nesterov=True, weight_decay=5e-4))
# The cosine has no end of its own, so it follows train_cfg.max_epochs.
param_scheduler = [
    dict(type='LinearLR', start_factor=0.025, by_epoch=False, end=80),
    dict(type='CosineAnnealingLR', by_epoch=False),
]
train_cfg = dict(by_epoch=True, max_epochs=30, val_interval=30)
auto_scale_lr = dict(base_batch_size=128)
