from typing import Any

from mmcaam.utils.errors import UserError

from ..incremental.protocol import Protocol
from .stage_hook import CheckedHook, StagePlan


class IncrementalMethodHook(CheckedHook):
    """A part of an incremental method. It works from ``runner.step``."""

    def check(self, plan: StagePlan) -> None:
        if not plan.data.cfg.get('incremental'):
            raise UserError(
                f'{type(self).__name__} works on incremental steps, and this config has none.\n'
                'Add incremental = dict(steps=[...]), or remove the hook.'
            )

    def finish_model(self, runner: Any) -> None:
        # A model.pth has been through this, and the images for it may be gone.
        if runner.tested_file is None:
            self.finish_step(runner.step, runner.bare_model)

    def finish_step(self, step: Any, model: Any) -> None:
        """Change the trained model, before it is tested and saved."""

    def require_exemplars(self, plan: StagePlan) -> None:
        protocol = Protocol(**plan.data.cfg.incremental)
        if not protocol.budget(sum(protocol.steps)):
            raise UserError(
                f'{type(self).__name__} needs an exemplar of every class. '
                "Raise incremental's exemplars_per_class or exemplars_in_total."
            )
