from typing import Any

from mmengine.dist import is_main_process
from mmengine.hooks import Hook
from mmengine.runner import Runner
from mmpretrain.registry import HOOKS

from mmcaam.utils.progress import with_progress


@HOOKS.register_module()
class ProgressHook(Hook):
    """Shows a bar with the time left for the whole training, on a terminal. It suits a quiet log."""

    priority = 'LOWEST'

    def before_train(self, runner: Runner) -> None:
        left = runner.max_iters - runner.iter
        self._ticks = iter(with_progress(range(left), 'Training', left, show=is_main_process()))
        next(self._ticks, None)

    def after_train_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        next(self._ticks, None)
