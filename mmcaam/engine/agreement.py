"""Settings that several parts share, and must agree on."""

from typing import Any

from mmcaam.datasets.inspection import columns
from mmcaam.utils.errors import UserError

from .hooks import AlphaHook


def check_classes(num_classes: int, dataset: Any, phase: str) -> None:
    names = dataset.metainfo.get('classes')
    if names and len(names) != num_classes:
        raise UserError(
            f'model.head.num_classes is {num_classes}, but the {phase} set has {len(names)} classes.\n'
            f'Set model.head.num_classes={len(names)}, or check that {phase}_dataloader has the right data.'
        )
    for label in columns(dataset, 'gt_label')[0]:
        if label is None or not 0 <= label < num_classes:
            raise UserError(
                f'The {phase} set has the label {label}, but model.head.num_classes is {num_classes}.\n'
                f'Labels must run from 0 to {num_classes - 1}: correct them, or the number of classes.'
            )


def check_splits(model: Any, sampler: Any) -> None:
    """A head or a loss term whose rows the sampler never draws would silently learn nothing."""
    needed, drawn = getattr(model.head, 'num_splits', None), getattr(sampler, 'num_splits', 0)
    if needed and needed != drawn:
        raise UserError(
            f'model.head has {needed} splits, but the sampler has {drawn}.\n'
            'Use a SplitSampler, and set model.head.num_splits and train_dataloader.sampler.num_splits alike.'
        )
    for term in getattr(model, 'losses', {}).values():
        if hasattr(term, 'check_sampler'):
            term.check_sampler(sampler)


def check_alpha(model: Any, hooks: list) -> None:
    if getattr(model.head, 'alpha', None) == 'auto' and not any(
        isinstance(hook, AlphaHook) for hook in hooks
    ):
        raise UserError(
            "model.head.alpha is 'auto', but nothing would choose it.\n"
            "Set a number, or add dict(type='AlphaHook') to custom_hooks."
        )
