# For use on data that is as skewed as the training set. The test set gets the same tail.
_base_ = 'tiny_tde_cifar100lt.py'

custom_hooks = [dict(type='AlphaHook', prior='train')]
test_dataloader = dict(
    dataset=dict(type='LongTailDataset', ratio=100, dataset=_base_.test_dataloader.dataset, _delete_=True)
)
