"""What a part of a model can declare, so that the engine need not know its type.

A part is any module in the model's tree, at any depth. So a wrapper passes these on without knowing of them.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar, runtime_checkable

import torch
from torch import Tensor, nn

from mmcaam.utils.errors import UserError, bullet_list

Kind = TypeVar('Kind')


@dataclass(frozen=True)
class Setup:
    """What a part will train with.

    Attributes:
        head: The model's head.
        sampler: The training sampler.
        provided: All that the stage's hooks list in their ``provides``.
    """

    head: Any
    sampler: Any
    provided: frozenset[str] = frozenset()

    def require(self, need: str, part: str, hooks: str) -> None:
        """Refuse a ``part`` that would silently do nothing, since no hook provides its ``need``."""
        if need not in self.provided:
            raise UserError(
                f'{part} works only with {hooks}.\nAdd that to custom_hooks, or change the model.'
            )

    def require_splits(self, part: str, count: int) -> None:
        """Refuse a ``part`` with splits that the sampler never draws, which would learn nothing."""
        if count != (drawn := getattr(self.sampler, 'num_splits', 0)):
            raise UserError(
                f'{part} has {count} splits, but the sampler has {drawn}.\n'
                'Use a SplitSampler, and set num_splits alike in both.'
            )


@runtime_checkable
class Checks(Protocol):
    def check_setup(self, setup: Setup) -> None:
        """Raise a ``UserError`` if the part cannot train so. It is called before any stage trains."""


@runtime_checkable
class Inherits(Protocol):
    def inherit_from(self, previous: Any) -> None:
        """Start a step from the same part of the previous step's model, in place of ``copy_state``."""


@runtime_checkable
class Trains(Protocol):
    def trained_parameters(self, step: int) -> Iterable[nn.Parameter]:
        """Return those of the part's parameters that train in an incremental step, or at 0 without steps."""


@runtime_checkable
class FollowsProgress(Protocol):
    def follow_progress(self, progress: Tensor) -> None:
        """Keep what is needed of the share of iterations that are done, a scalar, before an iteration."""


@runtime_checkable
class FollowsPartition(Protocol):
    def follow_partition(self, splits: Tensor) -> None:
        """Take note of each training sample's split (N,), whenever that changes."""


@runtime_checkable
class Describes(Protocol):
    def stored_arguments(self) -> dict[str, Any]:
        """Return arguments that a backbone, neck or head has looked up, and that ``model.pth`` needs."""


@runtime_checkable
class Imprints(Protocol):
    """A classifier layer whose ``weight`` has a row for each class, which features can stand in for."""

    weight: Tensor

    def imprint(self, features: Tensor, labels: Tensor, first_new: int) -> None:
        """Start the rows from ``first_new`` on at their classes' features."""


def parts_of(model: nn.Module, protocol: type[Kind] | Any) -> Iterator[Any]:
    return (part for part in model.modules() if isinstance(part, protocol))


def freeze_untrained(model: nn.Module, step: int) -> None:
    for part in parts_of(model, Trains):
        trained = set(part.trained_parameters(step))
        for parameter in set(part.parameters()) - trained:
            parameter.requires_grad_(False)


@torch.no_grad()
def inherit(part: nn.Module, previous: nn.Module) -> None:
    if isinstance(part, Inherits):
        part.inherit_from(previous)
    else:
        copy_state(part, previous)


@torch.no_grad()
def copy_state(part: nn.Module, previous: nn.Module) -> None:
    """Copy a part's stored tensors in place, and let its own parts inherit.

    Where a tensor has grown by more classes, the old ones are its first rows. ``load_from`` would drop them.
    """
    misfits = []
    for name, old in _stored_tensors(previous).items():
        new = getattr(part, name, None)
        if isinstance(new, Tensor) and new.shape == old.shape:
            new.copy_(old)
        elif (
            isinstance(new, Tensor)
            and new.shape[1:] == old.shape[1:]
            and new.numel() > old.numel()
            and old.ndim
        ):
            new[: len(old)] = old
        else:
            misfits.append(name)
    for name, old_part in previous.named_children():
        if (new_part := part._modules.get(name)) is not None:
            inherit(new_part, old_part)
        elif old_part.state_dict():
            misfits.append(name)
    if misfits:
        names = (f'{type(previous).__name__}.{name}' for name in misfits)
        raise UserError(
            "A step's model must be the previous step's, with more classes. Undo the change to these "
            f'in the config or in incremental.later:\n{bullet_list(names, limit=3)}'
        )


def whole_state(model: nn.Module) -> dict[str, Tensor]:
    """Return the state dict, with the frozen weights that upstream's ``LoRAModel`` leaves out of it."""
    parts = (
        ((f'{prefix}.' if prefix else '') + name, value)
        for prefix, part in model.named_modules()
        for name, value in _stored_tensors(part).items()
    )
    state = model.state_dict()
    return state | {name: value for name, value in parts if name not in state}


def _stored_tensors(part: nn.Module) -> dict[str, Tensor]:
    tensors = {**part._parameters, **part._buffers}
    skipped = part._non_persistent_buffers_set
    return {name: value for name, value in tensors.items() if value is not None and name not in skipped}
