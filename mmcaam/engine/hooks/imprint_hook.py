from typing import Any

import torch
from mmengine.dist import broadcast
from mmpretrain.registry import HOOKS

from mmcaam.models import NormalizedLayer
from mmcaam.utils.errors import UserError

from .checked_hook import StagePlan
from .method_hook import IncrementalMethodHook


@HOOKS.register_module()
class ImprintHook(IncrementalMethodHook):
    """Starts new classes' weights at their features, as long as the old ones are on average.

    Args:
        freeze_old: Keep the old classes' weights as they are throughout the step.
        first_step: Also start the first step so, which suits a pretrained backbone.
    """

    # Before the hooks that ask the classifier for its first predictions.
    priority = 'ABOVE_NORMAL'

    def __init__(self, freeze_old: bool = True, first_step: bool = False) -> None:
        self.freeze_old = freeze_old
        self.first_step = first_step
        self._frozen: list[tuple[torch.Tensor, torch.Tensor]] = []

    def check(self, plan: StagePlan) -> None:
        super().check(plan)
        if not _layers(plan.model):
            raise UserError('ImprintHook needs model.head.layer to be a NormalizedLayer or a ProxyLayer.')

    @torch.no_grad()
    def before_train(self, runner: Any) -> None:
        step = runner.step
        if step.teacher is None:
            if self.first_step and runner.iter == 0:
                start = step.training_set(runner.bare_model)
                # Seen from the mean feature, since a pretrained network's all point much the same way.
                features = start.features - start.features.mean(0)
                for layer in _layers(runner.bare_model):
                    layer.imprint(features, start.labels, first_new=0)
                    broadcast(layer.weight.detach())
            return
        for layer, old in zip(_layers(runner.bare_model), _layers(step.teacher), strict=True):
            if runner.iter == 0:
                layer.imprint(step.taught.features, step.taught.labels, first_new=len(old.weight))
                broadcast(layer.weight.detach())
            if self.freeze_old:
                self._frozen.append((layer.weight.detach()[: len(old.weight)], old.weight))

    def after_train_iter(
        self, runner: Any, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        # Without their gradients, the rows would still decay.
        for rows, old in self._frozen:
            rows.copy_(old)


def _layers(model: Any) -> list[NormalizedLayer]:
    return [module for module in model.head.modules() if isinstance(module, NormalizedLayer)]
