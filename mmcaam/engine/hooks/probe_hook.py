import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import torch
from mmengine.dist import broadcast, is_main_process
from mmpretrain.registry import HOOKS
from torch import Tensor
from torch.nn import functional

from mmcaam.causal import calibration, probe
from mmcaam.causal.probe import Probe, Rows
from mmcaam.causal.refits import Linear
from mmcaam.causal.selection import prior_weights
from mmcaam.datasets.context_groups import cell_numbers
from mmcaam.models import LinearLayer, TDEHead
from mmcaam.models.heads.counterfactual_head import CounterfactualHead
from mmcaam.structures.feature_rows import FeatureRows
from mmcaam.structures.findings import Findings
from mmcaam.utils.errors import UserError, require_count, require_range

from ..features.validation import Validation
from ..run_directory import FINDINGS_FILE
from ..stage.context import Stage
from ..stage.plan import StagePlan
from ..strategies.class_prior import Prior, class_prior
from .stage_hook import StageHook

# The first is the default, which validation data leaves only for a sure gain.
AUTO_STRENGTHS = (1.0, 0.0, 0.3, 2.0, 4.0)


@HOOKS.register_module()
class ProbeHook(StageHook):
    """Fits a frozen backbone's classifier on cached features, and calibrates it.

    It fits on all the images and on any features that the memory has kept, and
    cross-validates for its choices and for ``findings.pth``.

    Args:
        strength: How much it does against context bias. ``'auto'`` chooses on validation data.
        prior: The class balance expected in use, as for ``AlphaHook``.
        tde: Reach that prior as a ``TDEHead`` would, and not by logit adjustment. With one, that is a given.
        c: The inverse of the L2 penalty's strength.
        keep, previous: Short for a ``FeatureMemory`` of that ``per_class`` and ``previous``.
    """

    provides = ('alpha',)

    def __init__(
        self,
        strength: float | str = 1.0,
        prior: Prior = 'balanced',
        tde: bool = False,
        c: float = probe.USUAL_C,
        keep: int = 0,
        previous: str | None = None,
    ) -> None:
        if strength != 'auto':
            require_range("strength of ProbeHook, unless 'auto',", strength, 0, 10)
        require_range('c of ProbeHook', c, 1e-9, math.inf)
        require_count('keep of ProbeHook', keep, minimum=0)
        self.strengths = AUTO_STRENGTHS if strength == 'auto' else (float(strength),)
        self.prior = prior
        self.tde = tde
        self.c = c

    def check(self, plan: StagePlan) -> None:
        layer = getattr(plan.model.head, 'layer', None)
        if not isinstance(layer, LinearLayer) or layer.bias is None:
            raise UserError('ProbeHook needs a head whose layer is a LinearLayer with bias.')
        if len(self.strengths) > 1 and not plan.data.validates:
            raise UserError("ProbeHook has strength='auto', which needs a val_dataloader. Add one.")
        class_prior(self.prior, plan.data.classes, plan.data.seen_counts)

    @torch.no_grad()
    def refit(self, stage: Stage) -> None:
        memory, data, head = stage.rows, stage.data, stage.model.head
        if not (present := memory.labels.bincount(minlength=len(data.classes))).all():
            name = data.classes[int(present.argmin())]
            raise UserError(f"The class '{name}' has no image, and no kept feature. Add some images of it.")
        prior, as_seen = stage.prior(self.prior), stage.prior('train')
        validation = stage.validation(self.prior) if data.validates else None
        rarity, trust = _rarity(memory)
        rows = Rows(memory.causal.float(), memory.confounder.float(), memory.labels, rarity)
        folds = probe.assign_folds(rows.labels, memory.identities, stage.generator())

        tde = self.tde or isinstance(head, CounterfactualHead)
        base = Probe(as_seen if tde else prior, c=self.c, trust=trust, with_bias=not tde)
        method, layer = self._fit(base, rows, validation)
        head.layer.load_state_dict(layer._asdict())
        logits, checked = method.held_out_logits(rows, folds), folds >= 0
        labels, alpha, temperature = rows.labels[checked], 0.0, 1.0
        weights = torch.empty(0)
        if checked.any():
            weights = (
                prior_weights(labels, prior, torch.tensor(data.seen_counts)) * method.weights(rows)[checked]
            )
        if tde:
            with _counterfactual(head) as remover:
                remover.direction.point_at(rows.features.to(stage.device))
                effect = _effect(remover, rows.features.to(stage.device)).cpu()
                if remover.alpha != 'auto':
                    alpha = float(remover.alpha)
                elif checked.any():
                    alpha = calibration.likeliest_alpha(logits[checked], effect[checked], labels, weights)
                remover.chosen_alpha.fill_(alpha)
            logits = logits - alpha * effect
        for tensor in head.state_dict().values():
            broadcast(tensor)
        if validation:
            seen = head((validation.features,)).cpu()
            temperature = calibration.fit_temperature(seen, validation.labels, validation.weights)
        elif checked.any():
            temperature = calibration.fit_temperature(logits[checked], labels, weights)

        plain, plain_rows = Probe(as_seen), rows._replace(features=memory.mixed.float())
        stage.result.temperature = temperature
        stage.result.probe = dict(
            strength=method.strength, alpha=alpha, plain=plain.fit(plain_rows)._asdict()
        )
        if is_main_process():
            scores, predicted = (logits / temperature).softmax(1).max(1)
            plain_predicted = plain.held_out_logits(plain_rows, folds).argmax(1)
            findings = Findings(
                rows.labels, checked, predicted, scores, plain_predicted, rarity, memory.confounder
            )
            findings.save(stage.directory / FINDINGS_FILE)

    def _fit(self, base: Probe, rows: Rows, validation: Validation | None) -> tuple[Probe, Linear]:
        methods = [replace(base, strength=strength) for strength in self.strengths]
        layers, choice = [method.fit(rows) for method in methods], 0
        if validation and len(layers) > 1:
            scorers = [lambda x, layer=layer: functional.linear(x.cpu(), *layer) for layer in layers]
            choice = validation.choose(validation.hits(scorers))
        return methods[choice], layers[choice]


@contextmanager
def _counterfactual(head: Any) -> Iterator[CounterfactualHead]:
    """Yield the head. For a plain one, yield a ``TDEHead`` on its layer, whose removal is then folded in."""
    if isinstance(head, CounterfactualHead):
        yield head
        return
    stand_in = TDEHead(head.in_channels, head.num_classes, dict(type='LinearLayer'), 'auto')
    stand_in.layer = layer = head.layer
    yield stand_in.to(layer.weight.device).eval()
    layer.weight.copy_((stand_in((torch.eye(head.in_channels).to(layer.weight),)) - layer.bias).T)


def _effect(head: CounterfactualHead, features: Tensor) -> Tensor:
    """Return what α = 1 takes from the logits (N, K)."""
    return head.counterfactual_logits(features, 0) - head.counterfactual_logits(features, 1)


def _rarity(memory: FeatureRows) -> tuple[Tensor, float]:
    """Return each row's rarity, and how far to trust it."""
    if (memory.contexts >= 0).all():
        return probe.stated_rarity(cell_numbers(memory.labels.tolist(), memory.contexts.tolist())), 1.0
    return probe.found_rarity(memory.confounder.float(), memory.labels), probe.FOUND_TRUST
