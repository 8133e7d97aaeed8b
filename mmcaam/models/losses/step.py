from dataclasses import dataclass
from typing import Any

from torch import Tensor

from mmcaam.structures import Batch, Features


@dataclass(frozen=True)
class Step:
    """What a loss term sees. A term is an ``nn.Module`` that takes a step and returns a scalar.

    Attributes:
        inputs: The images as the backbone got them, (N, 3, H, W).
        batch: Their labels, indices and splits.
        features: Their vectors.
        logits: The head's logits (N, K), by stream.
        head: The head, for terms on its weights.
    """

    inputs: Tensor
    batch: Batch
    features: Features
    logits: dict[str, Tensor]
    head: Any
