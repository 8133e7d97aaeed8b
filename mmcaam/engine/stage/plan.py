from dataclasses import dataclass
from typing import Any

from mmcaam.utils.errors import UserError

from .data import StageData


@dataclass(frozen=True)
class StagePlan:
    """What a stage will work with. It is there to be read, before any stage has trained.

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
    def is_test(self) -> bool:
        return self.sampler is None

    @property
    def by_epoch(self) -> bool:
        loop = self.data.cfg.train_cfg
        return loop.get('by_epoch', loop.get('type') != 'IterBasedTrainLoop')

    def require_steps(self, part: str) -> None:
        if not self.data.cfg.get('incremental'):
            raise UserError(
                f'{part} works on incremental steps, and this config has none.\n'
                'Add incremental = dict(steps=[...]), or remove it.'
            )

    def rows_kept(self, steps: slice = slice(None)) -> int:
        """Return how many rows of a class the memory may still have after the last of these steps."""
        return self.data.memory.rows_per_class(sum(self.data.cfg.incremental.steps[steps]) or 1)
