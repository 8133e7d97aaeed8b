# CBAM with CaaM's budget: its batch, and its four draws of the training set in an epoch.
_base_ = 'resnet18_cbam_nico.py'

# With one split, every draw is from the whole set.
train_dataloader = dict(batch_size=256, sampler=dict(type='SplitSampler', num_splits=1, repeats=4))
auto_scale_lr = dict(base_batch_size=256)
