from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from torch import Tensor


class StreamMaps(tuple[Tensor, ...]):
    """A two-stream backbone's output.

    As a tuple it holds the causal stream of each output stage, which is what upstream's necks and
    heads expect of any backbone. The last stage's other streams ride along as attributes.
    """

    confounder: Tensor
    mixed: Tensor

    @classmethod
    def of(cls, stages: Iterable[Tensor], confounder: Tensor, mixed: Tensor) -> Self:
        maps = cls(stages)
        maps.confounder, maps.mixed = confounder, mixed
        return maps


@dataclass(frozen=True)
class Features:
    """The vectors of N images, each (N, C). With a one-stream backbone, all three are the same tensor."""

    causal: Tensor
    confounder: Tensor
    mixed: Tensor
