from typing import Any

import numpy as np
import torch
from mmengine.dist import broadcast, is_main_process
from mmpretrain.registry import HOOKS, TASK_UTILS
from torch import Tensor

from mmcaam.causal.confounder_probe import fit_confounder_logits
from mmcaam.datasets import SplitSampler
from mmcaam.datasets.context_groups import RARE
from mmcaam.datasets.inspection import columns
from mmcaam.utils.errors import UserError, require_count
from mmcaam.utils.seeding import PARTITION, REBOOT, derive_seed, seed_cpu_generators

from ..searches import Evidence, PartitionSearch
from .checked_hook import CheckedHook, StagePlan


@HOOKS.register_module()
class PartitionHook(CheckedHook):
    """Partitions the training set for the ``SplitSampler``, and renews the partition as training goes.

    A search that needs a biased classifier gets the previous stage's model at first. At a renewal it gets
    h, fitted to the confounder stream (equation A20). Either way the backbone sees each image once.

    Args:
        search: The config of a ``PartitionSearch``.
        begin: The number of epochs before the first renewal. None keeps the first partition throughout.
        interval: Epochs between renewals. None renews only once.
        reboot: Start from new weights and optimiser state at each renewal, as in the paper's ablation.
            The learning rate's schedule goes on.
    """

    def __init__(
        self, search: dict, begin: int | None = None, interval: int | None = None, reboot: bool = False
    ) -> None:
        for name, value in (('begin', begin), ('interval', interval)):
            if value is not None:
                require_count(f'{name} of PartitionHook', value)
        if begin is None and (interval or reboot):
            raise UserError('PartitionHook never renews without begin. Set it, or drop interval and reboot.')
        self.search: PartitionSearch = TASK_UTILS.build(search)
        self.begin = begin
        self.interval = interval
        self.reboot = reboot
        self._resumed_splits: Tensor | None = None

    def check(self, plan: StagePlan) -> None:
        search = type(self.search).__name__
        if not isinstance(plan.sampler, SplitSampler):
            raise UserError("PartitionHook needs train_dataloader.sampler = dict(type='SplitSampler').")
        self.search.check(plan.sampler.num_splits)
        if self.search.needs_logits and plan.previous_model is None:
            raise UserError(f'{search} needs a plain model for its first partition. Add one to `stages`.')
        if self.search.needs_contexts and None in columns(plan.data.train, 'context')[0]:
            raise UserError(f"{search} needs each training sample's `context`. Without, use RankedSearch.")
        if self.begin and not plan.by_epoch:
            raise UserError('PartitionHook renews between epochs. Set train_cfg.by_epoch=True.')

    def before_save_checkpoint(self, runner: Any, checkpoint: dict) -> None:
        checkpoint['partition'] = runner.train_sampler.splits

    def after_load_checkpoint(self, runner: Any, checkpoint: dict) -> None:
        if not runner.is_resuming:
            return
        if 'partition' not in checkpoint:
            raise UserError('The checkpoint holds no partition. Resume it with the config that wrote it.')
        self._resumed_splits = checkpoint['partition'].cpu()

    def before_train(self, runner: Any) -> None:
        sampler = runner.train_sampler
        if self._resumed_splits is None:
            self._partition(runner, renewal=False)
        elif len(self._resumed_splits) == len(sampler.splits):
            sampler.splits = self._resumed_splits
        else:
            raise UserError(
                f'The checkpoint was trained on {len(self._resumed_splits)} images, and there are now '
                f'{len(sampler.splits)}. Restore the data, or train without --resume.'
            )

    def before_train_epoch(self, runner: Any) -> None:
        if self.begin is None or runner.epoch < self.begin:
            return
        since = runner.epoch - self.begin
        if since == 0 or (self.interval and since % self.interval == 0):
            self._partition(runner, renewal=True)
            if self.reboot:
                seed_cpu_generators(runner.seed, REBOOT, runner.epoch)
                runner.restart_model()

    def _partition(self, runner: Any, renewal: bool) -> None:
        sampler = runner.train_sampler
        labels, contexts, groups = columns(
            runner.train_dataloader.dataset, 'gt_label', 'context', 'context_group'
        )
        features = None
        if self.search.needs_logits:
            model = runner.bare_model if renewal else runner.previous_model()
            features = runner.training_features(model)

        splits = torch.empty_like(sampler.splits)
        if is_main_process():
            generator = torch.Generator().manual_seed(derive_seed(runner.seed, PARTITION, runner.epoch))
            evidence = Evidence(torch.tensor(labels))
            if self.search.needs_contexts:
                evidence.contexts = torch.from_numpy(np.unique(contexts, return_inverse=True)[1])
            if features is not None and renewal:
                width = model.head.num_classes
                evidence.logits = fit_confounder_logits(
                    features.confounder, evidence.labels, width, generator
                )
            elif features is not None:
                evidence.logits = model.head.cpu()((features.causal,)).detach()
            splits = self.search(evidence, sampler.num_splits, generator)
        broadcast(splits)
        sampler.splits = splits
        runner.logger.info(
            f'Partition at epoch {runner.epoch}: {_describe(splits, sampler.num_splits, groups)}'
        )


def _describe(splits: Tensor, num_splits: int, groups: list[str | None]) -> str:
    """Give each split's size and, where contexts are known, its share of rare ones."""
    sizes = splits.bincount(minlength=num_splits)
    if None in groups:
        return f'sizes {sizes.tolist()}'
    rare = splits[torch.tensor([group == RARE for group in groups])].bincount(minlength=num_splits)
    shares = ', '.join(f'{share:.0%}' for share in rare / sizes.clamp(min=1))
    return f'sizes {sizes.tolist()}, in rare contexts {shares}'
