"""The validation set's features, on which hooks compare classifiers without running the backbone again."""

from collections.abc import Callable, Iterable

import torch
from mmengine.dist import broadcast_object_list
from torch import Tensor

from mmcaam.causal.selection import prior_weights, surest_gain
from mmcaam.structures import Features

# Rows that are scored at a time, which bounds the logits' memory.
CHUNK = 8192


class Validation:
    """The validation set after a feature pass.

    Attributes:
        streams: All its features, on the CPU.
        features: The causal ones (N, C), on the model's device.
        labels, weights: Classes (N,), and weights (N,) under which they follow the prior.
    """

    def __init__(
        self, streams: Features, labels: Tensor, prior: Tensor, train_counts: Tensor, device: torch.device
    ) -> None:
        self.streams = streams
        self.features = streams.causal.to(device)
        self.labels = labels
        self.weights = prior_weights(labels, prior, train_counts)

    @torch.no_grad()
    def hits(self, classifiers: Iterable[Callable[[Tensor], Tensor]]) -> Tensor:
        """Return whether each of A functions from features to logits is right on each sample, (A, N)."""
        parts = self.features.split(CHUNK)
        predictions = [torch.cat([score(part).argmax(1) for part in parts]) for score in classifiers]
        return torch.stack(predictions).cpu() == self.labels

    def accuracies(self, hits: Tensor) -> list[float]:
        """Return the accuracies in percent that the prior leads one to expect."""
        return (100 * hits.float() @ self.weights).tolist()

    def choose(self, hits: Tensor) -> int:
        """Return rank 0's choice, since devices may round differently."""
        choice = [surest_gain(hits, self.weights)]
        broadcast_object_list(choice)
        return choice[0]
