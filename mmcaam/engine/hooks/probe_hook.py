import math
import zlib
from dataclasses import replace
from pathlib import Path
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
from mmcaam.datasets.inspection import columns
from mmcaam.models import LinearLayer
from mmcaam.structures.feature_memory import FeatureMemory
from mmcaam.structures.findings import Findings
from mmcaam.structures.model_file import ModelFile
from mmcaam.utils.errors import UserError, require_count, require_range

from ..features.feature_cache import FeatureCache
from ..features.validation import Validation
from ..run_directory import FINDINGS_FILE
from ..strategies.class_prior import Prior, class_prior
from ..strategies.fitting import refit_generator
from .stage_hook import CheckedHook, StagePlan

# The first is the default, which validation data leaves only for a sure gain.
AUTO_STRENGTHS = (1.0, 0.0, 0.3, 2.0, 4.0)


@HOOKS.register_module()
class ProbeHook(CheckedHook):
    """Fits a frozen backbone's classifier on cached features, and calibrates it.

    It fits on all the images, and cross-validates for its choices and for ``findings.pth``.

    Args:
        strength: How much it does against context bias. ``'auto'`` chooses on validation data.
        prior: The class balance expected in use, as for ``AlphaHook``.
        tde: Reach that prior by taking α times the head direction's logits away, and not by logit adjustment.
        c: The inverse of the L2 penalty's strength.
        keep: How many features of each class ``model.pth`` keeps.
        previous: A ``model.pth`` whose kept features join the fit. Its classes must come first.
    """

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
        self.keep = keep
        self.previous = previous

    def check(self, plan: StagePlan) -> None:
        layer = getattr(plan.model.head, 'layer', None)
        if not isinstance(layer, LinearLayer) or layer.bias is None:
            raise UserError('ProbeHook needs a PlainHead whose layer is a LinearLayer with bias.')
        if len(self.strengths) > 1 and not plan.data.cfg.get('val_dataloader'):
            raise UserError("ProbeHook has strength='auto', which needs a val_dataloader. Add one.")
        class_prior(self.prior, plan.data.classes, plan.data.class_counts)

    @torch.no_grad()
    def finish_model(self, runner: Any) -> None:
        # A model.pth has been through this, and the images for it may be gone.
        if runner.tested_file is not None:
            return
        cache, generator = FeatureCache(runner.bare_model, runner.cfg.model), refit_generator(runner)
        memory, data = self._memory(runner, cache), runner.data
        prior, as_seen = (class_prior(name, data.classes, data.seen_counts) for name in (self.prior, 'train'))
        validation = Validation(runner, prior, cache) if runner.cfg.get('val_dataloader') else None
        rarity, trust = _rarity(memory)
        rows = Rows(memory.causal.float(), memory.confounder.float(), memory.labels, rarity)
        folds = probe.assign_folds(rows.labels, memory.identities, generator)

        method, layer = self._fit(
            Probe(as_seen if self.tde else prior, c=self.c, trust=trust), rows, validation
        )
        logits, checked = method.held_out_logits(rows, folds), folds >= 0
        alpha, temperature = 0.0, 1.0
        if checked.any():
            labels = rows.labels[checked]
            weights = (
                prior_weights(labels, prior, torch.tensor(data.seen_counts)) * method.weights(rows)[checked]
            )
            if self.tde:
                effect = functional.linear(rows.features.mean(0), *layer)
                alpha = calibration.likeliest_alpha(logits[checked], effect, labels, weights)
                layer, logits = Linear(layer.weight, layer.bias - alpha * effect), logits - alpha * effect
            temperature = calibration.fit_temperature(logits[checked], labels, weights)
        if validation:
            seen = functional.linear(validation.features.cpu(), *layer)
            temperature = calibration.fit_temperature(seen, validation.labels, validation.weights)
        for name, fitted in layer._asdict().items():
            broadcast(runner.bare_model.head.layer.get_parameter(name).copy_(fitted).detach())

        plain, plain_rows = Probe(as_seen), rows._replace(features=memory.mixed.float())
        runner.stored['temperature'] = temperature
        runner.stored['probe'] = dict(
            strength=method.strength,
            alpha=alpha,
            plain=plain.fit(plain_rows)._asdict(),
            memory=vars(memory.sample(self.keep, generator)),
        )
        if is_main_process():
            scores, predicted = (logits / temperature).softmax(1).max(1)
            plain_predicted = plain.held_out_logits(plain_rows, folds).argmax(1)
            findings = Findings(
                rows.labels, checked, predicted, scores, plain_predicted, rarity, memory.confounder
            )
            findings.save(Path(runner.work_dir, FINDINGS_FILE))

    def _memory(self, runner: Any, cache: FeatureCache) -> FeatureMemory:
        """Return this stage's images first, and then those that the previous model kept."""
        features = runner.training_features(runner.bare_model, cache)
        labels, contexts, identities = columns(runner.data.train, 'gt_label', 'context', 'identity')
        memory = FeatureMemory(
            features.causal.half(),
            features.confounder.half(),
            features.mixed.half(),
            torch.tensor(labels),
            torch.tensor([-1 if name is None else zlib.crc32(ascii(name).encode()) for name in contexts]),
            torch.tensor([-1 - row if hashed is None else hashed for row, hashed in enumerate(identities)]),
        )
        counts = torch.zeros(len(runner.data.classes), dtype=torch.long)
        if self.previous and (previous := ModelFile.load(self.previous)).probe:
            earlier = FeatureMemory(**previous.probe['memory'])
            memory = memory.joined(earlier)
            # The images that were not kept still count.
            counts[: len(previous.classes)] = torch.tensor(previous.class_counts)
            counts -= earlier.labels.bincount(minlength=len(counts))
        present = memory.labels.bincount(minlength=len(counts))
        if not present.all():
            name = runner.data.classes[int(present.argmin())]
            raise UserError(f"The class '{name}' has no image, and no kept feature. Add some images of it.")
        runner.data.seen_counts = (counts + present).tolist()
        return memory

    def _fit(self, base: Probe, rows: Rows, validation: Validation | None) -> tuple[Probe, Linear]:
        methods = [replace(base, strength=strength) for strength in self.strengths]
        layers, choice = [method.fit(rows) for method in methods], 0
        if validation and len(layers) > 1:
            scorers = [lambda x, layer=layer: functional.linear(x.cpu(), *layer) for layer in layers]
            choice = validation.choose(validation.hits(scorers))
        return methods[choice], layers[choice]


def _rarity(memory: FeatureMemory) -> tuple[Tensor, float]:
    """Return each row's rarity, and how far to trust it."""
    if (memory.contexts >= 0).all():
        return probe.stated_rarity(cell_numbers(memory.labels.tolist(), memory.contexts.tolist())), 1.0
    return probe.found_rarity(memory.confounder.float(), memory.labels), probe.FOUND_TRUST
