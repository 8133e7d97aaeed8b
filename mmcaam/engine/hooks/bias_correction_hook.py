import torch
from mmengine.dist import broadcast
from mmpretrain.registry import HOOKS

from mmcaam.causal.bias_correction import fit_bias_correction
from mmcaam.datasets.inspection import columns
from mmcaam.models import LinearLayer
from mmcaam.utils.errors import UserError

from ..features.feature_pass import extract_features
from ..stage.context import Stage
from ..stage.plan import StagePlan
from ..stage.step_data import StepData
from .stage_hook import StageHook


@HOOKS.register_module()
class BiasCorrectionHook(StageHook):
    """BiC: scales and shifts the new classes' logits, as fitted on ``incremental.held_out``'s images."""

    def check(self, plan: StagePlan) -> None:
        plan.require_steps(type(self).__name__)
        layer = getattr(plan.model.head, 'layer', None)
        if not isinstance(layer, LinearLayer) or layer.bias is None:
            raise UserError('BiasCorrectionHook needs a head whose layer is a LinearLayer with bias.')
        if not plan.data.cfg.incremental.get('held_out'):
            raise UserError(
                'BiasCorrectionHook fits on images that training never saw. Set incremental.held_out=1.'
            )

    @torch.no_grad()
    def refit(self, stage: Stage) -> None:
        assert isinstance(stage.data, StepData)
        model, held_out, old = stage.model, stage.data.held_out, stage.data.num_old_classes
        layer = model.head.layer
        if len(held_out) == 0:
            return
        logits = layer(extract_features(model, held_out).causal.to(layer.weight.device))
        labels = torch.tensor(columns(held_out, 'gt_label')[0], device=logits.device)
        factor, offset = fit_bias_correction(logits, labels, old)
        layer.weight[old:] *= factor
        layer.bias[old:] = factor * layer.bias[old:] + offset
        for parameter in layer.parameters():
            broadcast(parameter.detach())
        stage.logger.info(f"New classes' logits are scaled by {factor:.3f} and shifted by {offset:.3f}.")
