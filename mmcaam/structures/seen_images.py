from dataclasses import dataclass, fields
from typing import Self

import torch
from torch import Tensor

# In a memory's content, before the name of each field.
PREFIX = 'seen_'


@dataclass(frozen=True)
class SeenImages:
    """All N images that a model was trained on, also those whose features it did not keep.

    Attributes:
        labels: Classes (N,).
        identities: A hash that an image shares with its copies (N,).
        digests: A hash of its own pixels (N,).
        looks: Small pictures by which a copy is known (N, L), in bytes. Zeros if there are none.
    """

    labels: Tensor
    identities: Tensor
    digests: Tensor
    looks: Tensor

    @classmethod
    def of_content(cls, content: dict[str, Tensor]) -> Self:
        """Read a memory. Up to format 2 it knew only the images behind its features, and only by a hash."""
        if f'{PREFIX}labels' in content:
            return cls(*(content[PREFIX + field.name] for field in fields(cls)))
        is_hashed = content['identities'] >= 0
        labels, identities = content['labels'][is_hashed], content['identities'][is_hashed]
        return cls(labels, identities, identities, torch.zeros(len(labels), 0, dtype=torch.uint8))

    def content(self) -> dict[str, Tensor]:
        return {PREFIX + name: values for name, values in vars(self).items()}

    def are_among(self, other: Self) -> Tensor:
        return torch.isin(self.identities, other.identities)

    def joined(self, earlier: Self) -> Self:
        """Append the earlier images, except for those that are here again."""
        stay, width = ~earlier.are_among(self), max(self.looks.shape[1], earlier.looks.shape[1])
        own, rest = (
            vars(part) | dict(looks=torch.nn.functional.pad(part.looks, (0, width - part.looks.shape[1])))
            for part in (self, earlier)
        )
        return type(self)(*(torch.cat([own[name], rest[name][stay]]) for name in own))
