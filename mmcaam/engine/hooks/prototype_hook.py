from typing import Any

from mmengine.dist import broadcast
from mmpretrain.registry import HOOKS

from mmcaam.models import PrototypeHead
from mmcaam.utils.errors import UserError, require_choice

from .method_hook import IncrementalMethodHook
from .stage_hook import StagePlan


@HOOKS.register_module()
class PrototypeHook(IncrementalMethodHook):
    """Gives a ``PrototypeHead`` its features after each step.

    Args:
        source: ``new`` adds the new classes' images to what the head has, which suits a frozen network.
            ``exemplars`` starts again from all the exemplars, as iCaRL does.
    """

    def __init__(self, source: str = 'new') -> None:
        require_choice('source of PrototypeHook', source, ('new', 'exemplars'))
        self.source = source

    def check(self, plan: StagePlan) -> None:
        super().check(plan)
        if not isinstance(plan.model.head, PrototypeHead):
            raise UserError("PrototypeHook needs model.head.type='PrototypeHead'.")
        if self.source == 'exemplars':
            self.require_exemplars(plan)

    def before_train(self, runner: Any) -> None:
        runner.bare_model.head.is_solved.fill_(False)

    def finish_step(self, step: Any, model: Any) -> None:
        if self.source == 'exemplars':
            model.head.forget()
            model.head.add(*step.memory)
        else:
            model.head.add(*(part[: len(step.data.new_samples)] for part in step.learned))
        for buffer in model.head.buffers():
            broadcast(buffer)
