"""What a stage's config leaves to its data and its parts. It is filled in once, before the checks."""

from dataclasses import replace
from typing import Any

import torch
from mmengine.logging import print_log
from mmpretrain.registry import MODELS
from torch import nn

from mmcaam.models import CausalClassifier, Iteration
from mmcaam.models.losses.terms import DEFAULT_TERM
from mmcaam.utils.errors import UserError

from ..checks.trial import blaming, classifier_config, trial_batch, trial_model
from ..stage.data import StageData


def size_head(data: StageData) -> None:
    """Take the number of classes from the data, unless the config states it and has no steps."""
    cfg, phase = data.cfg, 'test' if data.tested else 'train'
    needed = ('test_dataloader',) if data.tested else ('train_dataloader', 'train_cfg', 'optim_wrapper')
    for key in ('model', *needed):
        if not cfg.get(key):
            raise UserError(
                f'The config has no {key}, which {phase}ing needs. Inherit it from a base config.'
            )
    model = classifier_config(cfg)
    if cfg.get('incremental') or 'num_classes' not in model.head:
        with blaming(f'{phase}_dataloader'):
            model.head.num_classes = len(data.classes)
    for preprocessor in (cfg.get('data_preprocessor'), model.get('data_preprocessor')):
        if preprocessor and 'num_classes' in preprocessor:
            preprocessor.num_classes = model.head.num_classes


def settle_default_term(data: StageData) -> None:
    """Drop the default cross-entropy if a term that does not say whether it ``classifies`` is seen to."""
    named = data.cfg.model.get('losses')
    if not isinstance(named, dict) or DEFAULT_TERM in named or not _has_unknown_terms(named):
        return
    model = trial_model(data.cfg)
    if not isinstance(model, CausalClassifier) or DEFAULT_TERM not in model.losses:
        return
    batch = trial_batch(data, 'train')[1]
    with blaming('model'):
        iteration = model.iteration(**model.data_preprocessor(batch, training=True))
        for name, term in model.losses.items():
            if not hasattr(term, 'classifies') and _scores_labels(term, iteration):
                named[DEFAULT_TERM] = None
                print_log(
                    f"The term '{name}' compares the head with the labels, so it replaces cross-entropy. "
                    'To keep both, give its class `classifies = False`.',
                    'current',
                )
                return


def _has_unknown_terms(configs: dict[str, Any]) -> bool:
    kinds = (config['type'] for config in configs.values() if config)
    return any(
        not hasattr(MODELS.get(kind) if isinstance(kind, str) else kind, 'classifies') for kind in kinds
    )


def _scores_labels(term: nn.Module, iteration: Iteration) -> bool:
    """Whether the term's gradient at the head depends on the labels."""
    weights = [weight for weight in iteration.head.parameters() if weight.requires_grad]

    def gradient(shift: int) -> list[torch.Tensor]:
        labels = (iteration.batch.labels + shift) % len(iteration.class_counts)
        with torch.random.fork_rng([]):
            value = term(replace(iteration, batch=replace(iteration.batch, labels=labels)))
        if not (weights and value.requires_grad):
            return []
        return list(torch.autograd.grad(value.sum(), weights, retain_graph=True, materialize_grads=True))

    return any(not torch.allclose(*pair) for pair in zip(gradient(0), gradient(1), strict=False))
