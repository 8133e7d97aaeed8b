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

    The losses stay on the device and are read at intervals, so that training does not wait for them.
    """

    priority = 'VERY_HIGH'

    def __init__(self) -> None:
        self._unread: dict[str, dict[int, Tensor]] = {}

    def after_train_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: dict | None = None
    ) -> None:
        for name, value in (outputs or {}).items():
            if 'loss' in name:
                # A copy, since a CUDA graph's next replay overwrites its results.
                self._unread.setdefault(name, {})[runner.iter] = value.detach().clone()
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
        unread, self._unread = self._unread, {}
        if not unread:
            return
        faults = torch.stack([_first_fault(losses) for losses in unread.values()])
        all_reduce(faults, 'min')
        by_name = dict(zip(unread, faults.tolist(), strict=True))
        if (first := min(by_name.values())) == NEVER:
            return
        terms = [name for name, fault in by_name.items() if fault == first and name != 'loss']
        epoch, position = divmod(first, len(runner.train_dataloader))
        raise UserError(
            f'{", ".join(terms) or "loss"} turned NaN or infinite at iteration {position + 1} of epoch '
            f'{epoch + 1}, in {runner.work_dir}. Nothing was saved after that.\n'
            "Lower the learning rate or that term's weight, or set optim_wrapper.clip_grad, and train again."
        )


def _first_fault(losses: dict[int, Tensor]) -> Tensor:
    values = torch.stack(list(losses.values()))
    return torch.tensor(list(losses), device=values.device).masked_fill(values.isfinite(), NEVER).min()
