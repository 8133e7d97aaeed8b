from dataclasses import dataclass
from pathlib import Path
from typing import Self

from torch import Tensor

from mmcaam.compat.checkpoints import read_checkpoint, write_tensors


@dataclass(frozen=True)
class Findings:
    """What ``ProbeHook`` learned of each of N rows, for the report. The stage's own images come first.

    Attributes:
        identities: A hash that the row shares with its copies.
        folds: The fold that it was held out in, or −1.
        checked: Whether the row could be held out. Only then do its answers mean anything.
        predicted, scores: The class that a fit without the row gives it, and that class's probability.
        label_scores: The probability that this fit gives the row's label.
        plain_predicted: The same class from the plain model.
        rarity: Higher where the row's context is unusual for its class.
        contexts, features: The confounder stream, and the mixed one, both (N, C).
        repeats: A number that the row shares with the repeat shots that were found of it.
        groups: A number that it shares with those, its copies and its stated group. No fold parts them.
        declared_groups: A hash of its stated group, or −1.
        in_rare_context: Whether its stated context is not its class's commonest. None if too few are so.
        is_biased: Whether the backgrounds' colours go with the classes. None if that cannot be told.
    """

    labels: Tensor
    identities: Tensor
    folds: Tensor
    checked: Tensor
    predicted: Tensor
    scores: Tensor
    label_scores: Tensor
    plain_predicted: Tensor
    rarity: Tensor
    contexts: Tensor
    features: Tensor
    repeats: Tensor
    groups: Tensor
    declared_groups: Tensor
    in_rare_context: Tensor | None
    is_biased: bool | None

    def save(self, path: Path) -> None:
        write_tensors(path, vars(self))

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**read_checkpoint(path))
