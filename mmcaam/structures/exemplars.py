from dataclasses import dataclass, field
from typing import Self

import numpy as np
import torch


@dataclass(frozen=True)
class Exemplars:
    """Encoded images of old classes. Within a class, the most typical come first."""

    images: list[bytes] = field(default_factory=list)
    labels: list[int] = field(default_factory=list)

    def to_tensors(self) -> dict[str, torch.Tensor]:
        return {
            'bytes': torch.from_numpy(np.frombuffer(b''.join(self.images), np.uint8).copy()),
            'lengths': torch.tensor([len(image) for image in self.images], dtype=torch.long),
            'labels': torch.tensor(self.labels, dtype=torch.long),
        }

    @classmethod
    def from_tensors(cls, tensors: dict[str, torch.Tensor]) -> Self:
        parts = tensors['bytes'].split(tensors['lengths'].tolist())
        return cls([part.numpy().tobytes() for part in parts], tensors['labels'].tolist())
