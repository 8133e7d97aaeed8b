"""Settings that several parts share, and must agree on."""

from typing import Any

from mmcaam.datasets.inspection import columns
from mmcaam.models import CausalClassifier, CollidingEffectTerm, MemoryHead, PrototypeHead
from mmcaam.utils.errors import UserError

from ..hooks import AlphaHook, DDEHook, MemoryHook, PrototypeHook
from ..incremental.inheritance import inherit_weights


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


def check_incremental_model(model: Any, teacher: Any) -> None:
    if not isinstance(model, CausalClassifier):
        raise UserError("Incremental steps need model.type='CausalClassifier', which can have a teacher.")
    if teacher is not None:
        inherit_weights(model, teacher)
        model.learn_from(teacher.eval())


def check_hooks_present(model: Any, hooks: list) -> None:
    """Some parts would silently do nothing without their hook."""
    needs = [
        (getattr(model.head, 'alpha', None) == 'auto', "model.head.alpha='auto'", (AlphaHook, DDEHook)),
        (isinstance(model.head, PrototypeHead), 'PrototypeHead', (PrototypeHook,)),
        (isinstance(model.head, MemoryHead), 'MemoryHead', (MemoryHook,)),
        (
            any(isinstance(part, CollidingEffectTerm) for part in model.modules()),
            'CollidingEffectTerm',
            (DDEHook,),
        ),
    ]
    for is_there, part, kinds in needs:
        if is_there and not any(isinstance(hook, kinds) for hook in hooks):
            raise UserError(
                f'{part} works only with {" or ".join(kind.__name__ for kind in kinds)}.\n'
                'Add that to custom_hooks, or change the model.'
            )
