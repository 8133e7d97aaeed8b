"""Corrections of a trained last layer: DFR, AFR and BiC on held-out images, and an offset for each class."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from .accuracies import class_accuracies
from .descent import converge
from .folds import halves, shuffled_by_group
from .refits import Linear


def balanced_rows(groups: Tensor, generator: torch.Generator) -> Tensor:
    """Draw from each group (N,) as many rows as the smallest has."""
    sizes = groups.unique(return_counts=True)[1].tolist()
    return torch.cat([rows[: min(sizes)] for rows in shuffled_by_group(groups, generator).split(sizes)])


def group_balanced(
    features: Tensor, labels: Tensor, groups: Tensor, c: float, repeats: int, generator: torch.Generator
) -> Linear:
    """DFR: the mean of sparse logistic regressions, each on its own group-balanced subset.

    Args:
        c: The inverse of the L1 penalty's strength, on standardised features.
    """
    from sklearn.linear_model import LogisticRegression  # Slow to import, and only needed here.

    deviation, mean = torch.std_mean(features, 0, correction=0)
    deviation = deviation.clamp(min=1e-6)
    standard = ((features - mean) / deviation).numpy()
    num_classes = int(labels.max()) + 1
    weight, bias = torch.zeros(num_classes, features.shape[1]), torch.zeros(num_classes)
    for _ in range(repeats):
        rows = balanced_rows(groups, generator).numpy()
        for label in range(num_classes):
            fit = LogisticRegression(C=c, l1_ratio=1, solver='liblinear', random_state=0)
            fit.fit(standard[rows], labels.numpy()[rows] == label)
            weight[label] += torch.from_numpy(fit.coef_[0]) / deviation / repeats
            bias[label] += float(fit.intercept_[0]) / repeats
    return Linear(weight, bias - weight @ mean)


def best_sparsity(
    features: Tensor, labels: Tensor, groups: Tensor, candidates: Sequence[float], generator: torch.Generator
) -> float:
    """Fit on half of each group, and return the c that is best on the worst group of the other half.

    The mean over groups breaks ties.
    """
    fitted, tried = halves(groups, generator)

    def merit(c: float) -> tuple[float, float]:
        layer = group_balanced(features[fitted], labels[fitted], groups[fitted], c, 1, generator)
        hits = functional.linear(features[tried], *layer).argmax(1) == labels[tried]
        accuracies = class_accuracies(hits, groups[tried])[1]
        return accuracies.min().item(), accuracies.mean().item()

    return max(candidates, key=merit)


def doubt_weights(logits: Tensor, labels: Tensor, gamma: float) -> Tensor:
    """AFR: weights (N,) that sum to 1, in proportion to exp(−γ p(true class)) / class size."""
    probabilities = logits.softmax(1).gather(1, labels[:, None])[:, 0]
    return (-gamma * probabilities - labels.bincount()[labels].log()).softmax(0)


def reweighted(layer: Linear, features: Tensor, labels: Tensor, weights: Tensor, pull: float) -> Linear:
    """Minimise the weighted cross-entropy, plus ``pull`` times the squared distance from ``layer``."""
    changes = [torch.zeros_like(part, requires_grad=True) for part in layer]
    logits = functional.linear(features, *layer)

    def objective() -> Tensor:
        changed = logits + functional.linear(features, *changes)
        risks = functional.cross_entropy(changed, labels, reduction='none')
        return weights @ risks + pull * sum(change.square().sum() for change in changes)

    converge(objective, changes, max_iter=200)
    return Linear(*(part + change.detach() for part, change in zip(layer, changes, strict=True)))


def fit_bias_correction(logits: Tensor, labels: Tensor, num_old: int) -> tuple[float, float]:
    """Return BiC's factor and offset for the new classes' logits (Wu et al., 2019). Classes weigh alike."""
    is_new = torch.arange(logits.shape[1], device=logits.device) >= num_old
    weights = 1 / labels.bincount(minlength=logits.shape[1]).clamp(min=1)
    change = logits.new_zeros(2, requires_grad=True)

    def objective() -> Tensor:
        corrected = logits + is_new * (change[0] * logits + change[1])
        # The penalty keeps the change finite when a few samples can all be got right.
        return functional.cross_entropy(corrected, labels, weights) + 1e-3 * change.square().sum()

    converge(objective, [change], max_iter=100)
    factor, offset = change.tolist()
    return 1 + factor, offset


def fit_offsets(logits: Tensor, labels: Tensor, prior: Tensor) -> Tensor:
    """Return what to add (K,) to the logits for the lowest cross-entropy, when classes weigh as ``prior``."""
    weights = prior / labels.bincount(minlength=len(prior)).clamp(min=1)
    offsets = logits.new_zeros(len(prior), requires_grad=True)

    def objective() -> Tensor:
        # The penalty keeps the offset finite for a class that has no weight.
        return functional.cross_entropy(logits + offsets, labels, weights) + 1e-4 * offsets.square().mean()

    converge(objective, [offsets], max_iter=100)
    return offsets.detach()
