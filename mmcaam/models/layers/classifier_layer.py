from collections.abc import Callable

from torch import Tensor, nn


class ClassifierLayer(nn.Module):
    """Features (N, C) to logits (N, K), in two halves. A head builds it, and gives it both widths.

    ``TDEHead`` changes the features between the halves. They are not normalised again.

    Attributes:
        groups: The number of equal groups of channels that are normalised apart.
    """

    groups = 1

    def class_parameters(self) -> list[nn.Parameter]:
        """Return the parameters that tell the classes apart, without any that they all share."""
        return list(self.parameters())

    def normalize(self, features: Tensor) -> Tensor:
        return features

    def score(self, normalized: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, features: Tensor, change: Callable[[Tensor], Tensor] | None = None) -> Tensor:
        normalized = self.normalize(features)
        return self.score(change(normalized) if change else normalized)
