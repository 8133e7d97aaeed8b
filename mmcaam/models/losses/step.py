from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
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
        class_counts: The training set's images in each class, (K,).
    """

    inputs: Tensor
    batch: Batch
    features: Features
    logits: dict[str, Tensor]
    head: Any
    class_counts: Tensor

    @cached_property
    def targets(self) -> Tensor:
        """Each image's share of each class, (N, K): one-hot, unless the batch is mixed."""
        labels, mixing = self.batch.labels, self.batch.mixing
        one_hot = (labels[:, None] == torch.arange(len(self.class_counts), device=labels.device)).float()
        # Not a matrix product, which mixed precision would round.
        return one_hot if mixing is None else torch.zeros_like(one_hot).index_add_(1, labels, mixing)
