from dataclasses import dataclass
from pathlib import Path
from typing import Self

from torch import Tensor

from mmcaam.compat.checkpoints import read_checkpoint, write_tensors


@dataclass(frozen=True)
class Findings:
    """What ``ProbeHook`` learned of each of N rows, for the report. The stage's own images come first.

    Attributes:
        checked: Whether the row could be held out. Only then do the next three mean anything.
        predicted, scores: The class that a fit without the row gives it, and that class's probability.
        plain_predicted: The same class from the plain model.
        rarity: Higher where the row's context is unusual for its class.
        contexts: The confounder stream (N, C).
    """

    labels: Tensor
    checked: Tensor
    predicted: Tensor
    scores: Tensor
    plain_predicted: Tensor
    rarity: Tensor
    contexts: Tensor

    def save(self, path: Path) -> None:
        write_tensors(path, vars(self))

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**read_checkpoint(path))
