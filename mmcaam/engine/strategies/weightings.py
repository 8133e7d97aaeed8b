"""Interchangeable ways to weigh the training samples."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import torch
from mmpretrain.registry import TASK_UTILS
from torch import Tensor

from mmcaam.causal import decorrelation
from mmcaam.utils.errors import require_count, require_range


class Weighting(ABC):
    @abstractmethod
    def __call__(self, features: Tensor, logits: Tensor, labels: Tensor, seed: int) -> Tensor:
        """Return each sample's weight (N,), from a model's features (N, C) and logits (N, K)."""


@TASK_UTILS.register_module()
class ErrorWeighting(Weighting):
    """JTT (Liu et al., 2021): the images that the model gets wrong weigh ``upweight`` times as much."""

    def __init__(self, upweight: float = 6.0) -> None:
        require_range('upweight of ErrorWeighting', upweight, 1, math.inf)
        self.upweight = upweight

    def __call__(self, features: Tensor, logits: Tensor, labels: Tensor, seed: int) -> Tensor:
        return torch.where(logits.argmax(1) == labels, 1.0, float(self.upweight))


class _Decorrelation(Weighting):
    """Stable learning, by Adam on all the samples at once. An update takes N × C² operations.

    Args:
        evenness: How strongly the weights are held together, which keeps the effective sample size up.
    """

    def __init__(self, evenness: float = 0.1, steps: int = 100, lr: float = 0.1) -> None:
        require_count(f'steps of {type(self).__name__}', steps)
        for name, value in dict(evenness=evenness, lr=lr).items():
            require_range(f'{name} of {type(self).__name__}', value, 0, math.inf)
        self.settings = evenness, steps, lr

    def solve(
        self, features: Tensor, dependence: Callable[[Tensor, Tensor], Tensor], clusters: Tensor | None = None
    ) -> Tensor:
        clusters = torch.arange(features.shape[1]) if clusters is None else clusters
        pairs = clusters[:, None] != clusters
        return decorrelation.decorrelating_weights(features, dependence, pairs, *self.settings)


@TASK_UTILS.register_module()
class CRLRWeighting(_Decorrelation):
    """CRLR (Shen et al., 2018): no feature's being above its mean says whether another is."""

    def __call__(self, features: Tensor, logits: Tensor, labels: Tensor, seed: int) -> Tensor:
        return self.solve((features > features.mean(0)).float(), decorrelation.treatment_effects)


@TASK_UTILS.register_module()
class DWRWeighting(_Decorrelation):
    """DWR (Kuang et al., 2020): no two standardised features covary."""

    def __call__(self, features: Tensor, logits: Tensor, labels: Tensor, seed: int) -> Tensor:
        return self.solve(decorrelation.standardized(features), decorrelation.weighted_covariance)


@TASK_UTILS.register_module()
class DVDWeighting(_Decorrelation):
    """DVD (Shen et al., 2020): DWR between clusters of features only. Other arguments are DWR's.

    Args:
        clusters: The number of clusters of features.
        environments: The number of k-means clusters of samples that stand in for DVD's environments.
    """

    def __init__(self, clusters: int = 4, environments: int = 4, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        for name, count in dict(clusters=clusters, environments=environments).items():
            require_count(f'{name} of DVDWeighting', count, minimum=2)
        self.clusters = clusters
        self.environments = environments

    def __call__(self, features: Tensor, logits: Tensor, labels: Tensor, seed: int) -> Tensor:
        features = decorrelation.standardized(features)
        environments = decorrelation.k_means(features, self.environments, seed)
        clusters = decorrelation.cluster_features(features, environments, self.clusters, seed)
        return self.solve(features, decorrelation.weighted_covariance, clusters)
