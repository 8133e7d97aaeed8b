"""Linear classifiers that are fitted again on fixed features (Kang et al., 2020)."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from .descent import Descent


class Linear(NamedTuple):
    """A weight (K, C) and a bias (K,)."""

    weight: Tensor
    bias: Tensor


def class_means(features: Tensor, labels: Tensor, num_classes: int) -> Tensor:
    """Return each class's mean feature (K, C), or zeros if it has none."""
    sums = features.new_zeros(num_classes, features.shape[1]).index_add_(0, labels, features)
    return sums / labels.bincount(minlength=num_classes).clamp(min=1)[:, None]


def nearest_class_mean(features: Tensor, labels: Tensor, num_classes: int) -> Linear:
    """Pick the class mean at the smallest angle, seen from the mean of all features."""
    centre = features.mean(0)
    weight = functional.normalize(class_means(functional.normalize(features - centre), labels, num_classes))
    return Linear(weight, -weight @ centre)


def tau_normalized(layer: Linear, tau: float) -> Linear:
    """Divide each class's weights by their length to the power τ, and drop the bias."""
    lengths = layer.weight.norm(dim=1, keepdim=True).clamp(min=1e-6)
    return Linear(layer.weight / lengths**tau, torch.zeros_like(layer.bias))


def retrained(
    features: Tensor, labels: Tensor, prior: Tensor, descent: Descent, generator: torch.Generator
) -> Linear:
    """Train a new classifier on classes drawn from ``prior`` (K,): cRT."""
    layer = Linear(features.new_zeros(len(prior), features.shape[1]), features.new_zeros(len(prior)))

    def loss_of(rows: Tensor) -> Tensor:
        return functional.cross_entropy(functional.linear(features[rows], *layer), labels[rows])

    descent.run(loss_of, layer, labels, prior, generator)
    return layer


def rescaled(
    layer: Linear,
    features: Tensor,
    labels: Tensor,
    prior: Tensor,
    descent: Descent,
    generator: torch.Generator,
) -> Linear:
    """Learn only a factor for each class's logit, on classes drawn from ``prior`` (K,): LWS."""
    scales = torch.ones_like(layer.bias)

    def loss_of(rows: Tensor) -> Tensor:
        return functional.cross_entropy(scales * functional.linear(features[rows], *layer), labels[rows])

    descent.run(loss_of, [scales], labels, prior, generator)
    return Linear(scales[:, None] * layer.weight, scales * layer.bias)
