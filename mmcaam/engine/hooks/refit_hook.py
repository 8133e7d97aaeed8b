from functools import partial
from typing import Any

import torch
from mmengine.dist import broadcast
from mmpretrain.registry import HOOKS, TASK_UTILS
from torch import Tensor, nn
from torch.func import functional_call

from mmcaam.causal.refits import Linear
from mmcaam.models import LinearLayer
from mmcaam.utils.errors import UserError

from ..strategies.class_prior import Prior, class_prior
from ..strategies.refits import Refit, RefitData
from .stage_hook import CheckedHook, StagePlan


@HOOKS.register_module()
class RefitHook(CheckedHook):
    """Refits the classifier layer after training, with at most one pass over each data set.

    ``model.pth`` holds the result, and checkpoints do not. ``tools/test.py`` refits weights that have not
    had this refit, so one plain run serves every kind.

    Args:
        refit: The config of a ``Refit``.
        prior: The class balance expected in use, as for ``AlphaHook``.
    """

    def __init__(self, refit: dict, prior: Prior = 'balanced') -> None:
        self.refit: Refit = TASK_UTILS.build(refit)
        self.name = type(self.refit).__name__
        self.prior = prior

    def check(self, plan: StagePlan) -> None:
        layer = getattr(plan.model.head, 'layer', None)
        if getattr(layer, 'bias', None) is None or (
            self.refit.needs_linear and not isinstance(layer, LinearLayer)
        ):
            kinds = 'LinearLayer with bias' + ('' if self.refit.needs_linear else ', or a NormalizedLayer')
            raise UserError(f'{self.name} needs a PlainHead whose layer is a {kinds}. Change model.head.')
        if len(self.refit.strengths) > 1 and not plan.data.cfg.get('val_dataloader'):
            raise UserError(
                f"{self.name} has {self.refit.strength_name}='auto', which needs validation data, "
                'and there is none.\n'
                'Add a val_dataloader and train without --no-validate, or set it to a number.'
            )
        class_prior(self.prior, plan.data.classes, plan.data.class_counts)
        self.refit.check(plan.data)

    @torch.no_grad()
    def finish_model(self, runner: Any) -> None:
        if self.name in runner.refits:
            runner.logger.warning(
                f'These weights have had {self.name}. To redo it, test a checkpoint instead.'
            )
            return
        layer = runner.bare_model.head.layer
        prior = class_prior(self.prior, runner.data.classes, runner.data.class_counts)
        data = RefitData(
            runner, Linear(layer.weight.clone(), layer.bias.clone()), prior.to(layer.bias.device)
        )
        strengths, choice = self.refit.strengths, 0
        if len(strengths) > 1:
            candidates = (partial(_logits, layer, self.refit(data, strength)) for strength in strengths)
            choice = data.validation.choose(data.validation.hits(candidates))
            runner.logger.info(
                f'Validation chooses {self.refit.strength_name} = {strengths[choice]:g} for {self.name}.'
            )
        for own, fitted in zip((layer.weight, layer.bias), self.refit(data, strengths[choice]), strict=True):
            broadcast(own.copy_(fitted).detach())
        runner.refits.append(self.name)


def _logits(layer: nn.Module, weights: Linear, features: Tensor) -> Tensor:
    return functional_call(layer, weights._asdict(), features)
