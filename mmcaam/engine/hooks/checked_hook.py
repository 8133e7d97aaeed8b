"""Hooks that say what is wrong with a stage before any stage has trained."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from mmengine.hooks import Hook


@dataclass(frozen=True)
class StagePlan:
    """What a stage will train with."""

    dataset: Any
    sampler: Any
    by_epoch: bool
    has_previous_stage: bool


class CheckedHook(Hook, ABC):
    @abstractmethod
    def check(self, plan: StagePlan) -> None:
        """Raise a ``UserError`` if this hook cannot work in the stage."""
