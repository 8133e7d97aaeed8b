from dataclasses import dataclass, fields, replace
from typing import Self

import torch
from torch import Tensor


@dataclass(frozen=True)
class FeatureRows:
    """A frozen backbone's view of N training images, which is all that fitting them again takes.

    Attributes:
        causal, confounder, mixed: The streams' vectors (N, C), in half precision.
        labels: Classes (N,).
        contexts: A hash of each stated context (N,), or −1.
        identities: A hash that an image shares with its copies (N,), or a negative number of its own.
    """

    causal: Tensor
    confounder: Tensor
    mixed: Tensor
    labels: Tensor
    contexts: Tensor
    identities: Tensor

    def take(self, rows: Tensor) -> Self:
        return type(self)(*(part[rows] for part in vars(self).values()))

    def are_among(self, identities: Tensor) -> Tensor:
        return (self.identities >= 0) & torch.isin(self.identities, identities)

    def joined(self, earlier: Self) -> Self:
        """Append the earlier rows, except for images that are here again, perhaps under another class."""
        rest = earlier.take(~earlier.are_among(self.identities))
        unknown = -1 - len(self.labels) - torch.arange(len(rest.labels))
        rest = replace(rest, identities=rest.identities.where(rest.identities >= 0, unknown))
        return type(self)(
            *(torch.cat([getattr(part, field.name) for part in (self, rest)]) for field in fields(self))
        )

    def sample(self, per_class: int, generator: torch.Generator) -> Self:
        order = torch.randperm(len(self.labels), generator=generator)
        by_class = order[self.labels[order].argsort(stable=True)].split(self.labels.bincount().tolist())
        return self.take(torch.cat([rows[:per_class] for rows in by_class]).sort().values)
