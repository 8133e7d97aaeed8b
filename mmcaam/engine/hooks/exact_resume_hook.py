from typing import Any

import torch
from mmengine.dist import broadcast
from mmengine.hooks import Hook

from mmcaam.utils.seeding import STEP, derive_seed, seed_cpu_generators


class ExactResumeHook(Hook):
    """Keeps the state that checkpoints lack from mattering: random generators, and other ranks' buffers."""

    priority = 'VERY_HIGH'

    def before_train_iter(self, runner: Any, batch_idx: int, data_batch: Any = None) -> None:
        key = runner.seed, STEP, runner.rank, runner.iter
        seed_cpu_generators(*key)
        if torch.cuda.is_initialized():
            torch.cuda.manual_seed(derive_seed(*key))

    def after_train_epoch(self, runner: Any) -> None:
        # mmengine builds DDP with `broadcast_buffers=False`, so batch-norm statistics drift apart.
        for buffer in runner.model.buffers():
            broadcast(buffer)
