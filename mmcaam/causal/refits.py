"""Linear classifiers that are fitted again on fixed features (Kang et al., 2020)."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional


class Linear(NamedTuple):
    """A weight (K, C) and a bias (K,)."""

    weight: Tensor
    bias: Tensor


class Descent(NamedTuple):
    """The settings of SGD with momentum, on a cosine schedule."""

    epochs: int
    lr: float
    weight_decay: float
    batch_size: int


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
    _descend(
        lambda rows: functional.linear(features[rows], *layer), [*layer], labels, prior, descent, generator
    )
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
    _descend(
        lambda rows: scales * functional.linear(features[rows], *layer),
        [scales],
        labels,
        prior,
        descent,
        generator,
    )
    return Linear(scales[:, None] * layer.weight, scales * layer.bias)


@torch.enable_grad()
def _descend(
    logits_of: Callable[[Tensor], Tensor],
    parameters: list[Tensor],
    labels: Tensor,
    prior: Tensor,
    descent: Descent,
    generator: torch.Generator,
) -> None:
    chances = (prior.to(labels.device) / labels.bincount(minlength=len(prior)))[labels].cpu()
    draws = torch.multinomial(chances, descent.epochs * len(labels), replacement=True, generator=generator)
    batches = draws.to(labels.device).split(descent.batch_size)
    for parameter in parameters:
        parameter.requires_grad_()
    optimizer = torch.optim.SGD(parameters, descent.lr, momentum=0.9, weight_decay=descent.weight_decay)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, len(batches))
    for rows in batches:
        optimizer.zero_grad()
        functional.cross_entropy(logits_of(rows), labels[rows]).backward()
        optimizer.step()
        schedule.step()
    for parameter in parameters:
        parameter.requires_grad_(False)
