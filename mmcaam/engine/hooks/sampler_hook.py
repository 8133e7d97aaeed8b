"""The base of hooks that tell the sampler something about each sample."""

from abc import abstractmethod
from typing import Any

from torch import Tensor

from mmcaam.utils.errors import UserError, require_count

from .stage_hook import CheckedHook, StagePlan


class SamplerHook(CheckedHook):
    """Sets a value for each sample before training, renews it on a schedule, and keeps it in checkpoints.

    Args:
        begin: The number of epochs before the first renewal. None never renews.
        interval: Epochs between renewals. None renews only once.

    Attributes:
        checkpoint_key: Where checkpoints hold the values.
    """

    checkpoint_key: str

    def __init__(self, begin: int | None, interval: int | None) -> None:
        name = type(self).__name__
        for key, value in (('begin', begin), ('interval', interval)):
            if value is not None:
                require_count(f'{key} of {name}', value)
        if begin is None and interval:
            raise UserError(f'{name} never renews without begin. Set it, or drop interval.')
        self.begin = begin
        self.interval = interval
        self._values: Tensor | None = None

    @abstractmethod
    def find(self, runner: Any, renewal: bool) -> Tensor:
        """Return new values (N,), the same on every rank."""

    @abstractmethod
    def apply(self, runner: Any, values: Tensor) -> None:
        """Hand the values to the sampler."""

    def check(self, plan: StagePlan) -> None:
        if self.begin and not plan.by_epoch:
            raise UserError(f'{type(self).__name__} renews between epochs. Set train_cfg.by_epoch=True.')

    def renews_at(self, epoch: int) -> bool:
        if self.begin is None or epoch < self.begin:
            return False
        return epoch == self.begin or bool(self.interval and (epoch - self.begin) % self.interval == 0)

    def before_save_checkpoint(self, runner: Any, checkpoint: dict) -> None:
        checkpoint[self.checkpoint_key] = self._values

    def after_load_checkpoint(self, runner: Any, checkpoint: dict) -> None:
        if not runner.is_resuming:
            return
        if self.checkpoint_key not in checkpoint:
            raise UserError(
                f'The checkpoint holds no {self.checkpoint_key}. Resume it with the config that wrote it.'
            )
        self._values = checkpoint[self.checkpoint_key].cpu()

    def before_train(self, runner: Any) -> None:
        if self._values is None:
            self._values = self.find(runner, renewal=False)
        elif len(self._values) != runner.train_sampler.num_samples:
            raise UserError(
                f'The checkpoint was trained on {len(self._values)} images, and there are now '
                f'{runner.train_sampler.num_samples}. Restore the data, or train without --resume.'
            )
        self.apply(runner, self._values)

    def before_train_epoch(self, runner: Any) -> None:
        if self.renews_at(runner.epoch):
            self._values = self.find(runner, renewal=True)
            self.apply(runner, self._values)
