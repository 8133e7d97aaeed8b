"""Hooks that say what is wrong with a stage before any stage has trained."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from mmengine.hooks import Hook

from ..stage.data import StageData


@dataclass(frozen=True)
class StagePlan:
    """What a stage will work with.

    Attributes:
        data: Its config and data sets.
        model: An untrained copy of its model.
        previous_model: The same for the stage before it, if there is one.
        sampler: Its training sampler, or None if it is only tested.
    """

    data: StageData
    model: Any
    previous_model: Any = None
    sampler: Any = None

    @property
    def trains(self) -> bool:
        return self.sampler is not None

    @property
    def by_epoch(self) -> bool:
        loop = self.data.cfg.train_cfg
        return loop.get('by_epoch', loop.get('type') != 'IterBasedTrainLoop')


class CheckedHook(Hook, ABC):
    """A hook that checks its stage.

    If it defines ``finish_model(runner)``, that is called on the final weights before they are tested and
    saved, and also by ``tools/test.py``.
    """

    @abstractmethod
    def check(self, plan: StagePlan) -> None:
        """Raise a ``UserError`` if this hook cannot work in the stage."""
