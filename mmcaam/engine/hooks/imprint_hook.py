from typing import Any

import torch
from mmengine.dist import broadcast
from mmpretrain.registry import HOOKS

from mmcaam.causal.direction import projection
from mmcaam.models import NormalizedLayer
from mmcaam.utils.errors import UserError

from .method_hook import IncrementalMethodHook
from .stage_hook import StagePlan


@HOOKS.register_module()
class ImprintHook(IncrementalMethodHook):
    """Starts new classes' weights at their features, as long as the old ones are on average.

    Args:
        freeze_old: Keep the old classes' weights as they are throughout the step.
        pretrained: For a pretrained backbone, whose features all point much the same way. It leaves their
            common direction out of the weights, and also starts the first step.
    """

    # Before the hooks that ask the classifier for its first predictions.
    priority = 'ABOVE_NORMAL'

    def __init__(self, freeze_old: bool = True, pretrained: bool = False) -> None:
        self.freeze_old = freeze_old
        self.pretrained = pretrained
        self._frozen: list[tuple[torch.Tensor, torch.Tensor]] = []

    def check(self, plan: StagePlan) -> None:
        super().check(plan)
        if not _layers(plan.model):
            raise UserError('ImprintHook needs model.head.layer to be a NormalizedLayer or a ProxyLayer.')

    @torch.no_grad()
    def before_train(self, runner: Any) -> None:
        step = runner.step
        layers = _layers(runner.bare_model)
        if runner.iter == 0 and (step.teacher is not None or self.pretrained):
            features, labels = step.training_set(runner.bare_model) if step.teacher is None else step.taught
            if self.pretrained:
                features = features - projection(features, features.mean(0))
            for layer in layers:
                layer.imprint(features, labels, first_new=runner.data.num_old_classes)
                broadcast(layer.weight.detach())
        if self.freeze_old and step.teacher is not None:
            for layer, old in zip(layers, _layers(step.teacher), strict=True):
                self._frozen.append((layer.weight.detach()[: len(old.weight)], old.weight))

    def after_train_iter(
        self, runner: Any, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        # Without their gradients, the rows would still decay.
        for rows, old in self._frozen:
            rows.copy_(old)


def _layers(model: Any) -> list[NormalizedLayer]:
    return [module for module in model.head.modules() if isinstance(module, NormalizedLayer)]
