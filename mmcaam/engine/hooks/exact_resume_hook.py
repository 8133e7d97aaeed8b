from typing import Any

import torch
from mmengine.dist import broadcast
from mmengine.hooks import Hook
from mmengine.runner import Runner

from mmcaam.utils.seeding import EPOCH, ITERATION, START, derive_seed, seed_cpu_generators


class ExactResumeHook(Hook):
    """Keeps the state that checkpoints lack from mattering: random generators, and other ranks' buffers."""

    priority = 'VERY_HIGH'

    def before_train(self, runner: Runner) -> None:
        _seed(runner.seed, START)

    def before_train_epoch(self, runner: Runner) -> None:
        _seed(runner.seed, EPOCH, runner.epoch)

    def before_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None) -> None:
        _seed(runner.seed, ITERATION, runner.rank, runner.iter)

    def after_train_epoch(self, runner: Runner) -> None:
        # mmengine builds DDP with `broadcast_buffers=False`, so batch-norm statistics drift apart.
        for buffer in runner.model.buffers():
            broadcast(buffer)


def _seed(*key: int) -> None:
    seed_cpu_generators(*key)
    if torch.cuda.is_initialized():
        torch.cuda.manual_seed(derive_seed(*key))
