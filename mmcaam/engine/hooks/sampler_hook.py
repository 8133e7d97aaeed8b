"""The base of hooks that tell the sampler something about each sample."""

from abc import ABC, abstractmethod
from typing import Any

from torch import Tensor

from mmcaam.utils.errors import UserError, require_count

from ..stage.context import Stage
from ..stage.plan import StagePlan
from .stage_hook import StageHook


class SamplerHook(StageHook, ABC):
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
    def find(self, stage: Stage, renewal: bool) -> Tensor:
        """Return new values (N,), the same on every rank."""

    @abstractmethod
    def apply(self, stage: Stage, values: Tensor) -> None:
        """Hand the values to the sampler."""

    def check(self, plan: StagePlan) -> None:
        if self.begin and not plan.by_epoch:
            raise UserError(f'{type(self).__name__} renews between epochs. Set train_cfg.by_epoch=True.')

    def renews_at(self, epoch: int) -> bool:
        if self.begin is None or epoch < self.begin:
            return False
        return epoch == self.begin or bool(self.interval and (epoch - self.begin) % self.interval == 0)

    def state(self) -> dict[str, Any]:
        return {self.checkpoint_key: self._values}

    def load_state(self, checkpoint: dict[str, Any]) -> None:
        if self.checkpoint_key not in checkpoint:
            raise UserError(
                f'The checkpoint holds no {self.checkpoint_key}. Resume it with the config that wrote it.'
            )
        self._values = checkpoint[self.checkpoint_key].cpu()

    def start(self, stage: Stage) -> None:
        if self._values is None:
            self._values = self.find(stage, renewal=False)
        elif len(self._values) != stage.sampler.num_samples:
            raise UserError(
                f'The checkpoint was trained on {len(self._values)} images, and there are now '
                f'{stage.sampler.num_samples}. Restore the data, or train without --resume.'
            )
        self.apply(stage, self._values)

    def start_epoch(self, stage: Stage) -> None:
        if self.renews_at(stage.epoch):
            self._values = self.find(stage, renewal=True)
            self.apply(stage, self._values)
