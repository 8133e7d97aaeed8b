from typing import Any

import torch
from mmpretrain.registry import HOOKS

from mmcaam.causal.calibration import fit_temperature
from mmcaam.models.utils import evaluating
from mmcaam.utils.errors import UserError

from ..features.validation import Validation
from ..strategies.class_prior import Prior, class_prior
from .stage_hook import CheckedHook, StagePlan


@HOOKS.register_module()
class CalibrationHook(CheckedHook):
    """Fits the temperature by which ``mmcaam predict`` divides the logits, on validation data.

    A later incremental step keeps the previous one's, since its old classes may have no such data.

    Args:
        prior: The class balance expected in use, as for ``AlphaHook``.
    """

    # After the hooks that change the classifier.
    priority = 'LOWEST'

    def __init__(self, prior: Prior = 'balanced') -> None:
        self.prior = prior

    def check(self, plan: StagePlan) -> None:
        if plan.trains and not plan.data.cfg.get('val_dataloader'):
            raise UserError('CalibrationHook needs a val_dataloader. Add one, and validate.')
        class_prior(self.prior, plan.data.classes, plan.data.class_counts)

    @torch.no_grad()
    def finish_model(self, runner: Any) -> None:
        if runner.step and runner.data.previous:
            runner.stored['temperature'] = runner.data.previous.temperature
        elif runner.tested_file is None:
            validation = Validation(
                runner, class_prior(self.prior, runner.data.classes, runner.data.class_counts)
            )
            with evaluating(runner.bare_model):
                logits = runner.bare_model.head((validation.features,)).float().cpu()
            runner.stored['temperature'] = fit_temperature(logits, validation.labels, validation.weights)
