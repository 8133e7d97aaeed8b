from typing import Any

import torch
from mmengine.dist import all_reduce
from mmengine.hooks import CheckpointHook, Hook
from mmengine.runner import Runner
from torch import Tensor

from mmcaam.utils.errors import UserError

CHECK_INTERVAL = 50
NEVER = torch.iinfo(torch.int64).max


class FiniteLossHook(Hook):
    """Stops every rank when a loss is NaN or infinite, before a checkpoint replaces a good one.

    The first bad iteration of each term stays on the device and is read at intervals, so that
    training does not wait for it.
    """

    priority = 'VERY_HIGH'

    def __init__(self) -> None:
        self.first_faults: dict[str, Tensor] = {}

    def after_train_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: dict | None = None
    ) -> None:
        for name, value in (outputs or {}).items():
            if 'loss' in name:
                fault = torch.where(value.isfinite(), NEVER, runner.iter)
                self.first_faults[name] = fault.minimum(self.first_faults.get(name, fault))
        if self.every_n_train_iters(runner, CHECK_INTERVAL) or self._may_be_saved(runner):
            self._check(runner)

    def after_train_epoch(self, runner: Runner) -> None:
        self._check(runner)

    def _may_be_saved(self, runner: Runner) -> bool:
        return self.is_last_train_iter(runner) or any(
            self.every_n_train_iters(runner, hook.interval, hook.save_begin)
            for hook in runner.hooks
            if isinstance(hook, CheckpointHook) and not hook.by_epoch
        )

    def _check(self, runner: Runner) -> None:
        faults = torch.stack(list(self.first_faults.values()))
        all_reduce(faults, 'min')
        by_name = dict(zip(self.first_faults, faults.tolist(), strict=True))
        if (first := min(by_name.values())) == NEVER:
            return
        terms = [name for name, fault in by_name.items() if fault == first and name != 'loss']
        epoch, position = divmod(first, len(runner.train_dataloader))
        raise UserError(
            f'{", ".join(terms) or "loss"} turned NaN or infinite at iteration {position + 1} of epoch '
            f'{epoch + 1}, in {runner.work_dir}. Nothing was saved after that.\n'
            "Lower the learning rate or that term's weight, or set optim_wrapper.clip_grad, and train again."
        )
