"""How far an accuracy on a sample can be trusted."""

import torch
from torch import Tensor

Z_95 = 1.96


def balanced_interval(hits: Tensor, labels: Tensor, groups: Tensor) -> tuple[float, float, float]:
    """Return the accuracy averaged over classes, and the ends of its 95% interval, in percent.

    It is Wilson's interval, for as many independent images as these (N,) are worth. Small classes, and
    groups (N,) that are right or wrong together, make that fewer.
    """
    labels, groups = (values.unique(return_inverse=True)[1] for values in (labels, groups))
    counts, hits = labels.bincount(), hits.double()
    weights = 1 / counts[labels].double() / len(counts)
    mean = weights @ hits
    deviations = weights * (hits - (labels.bincount(hits) / counts)[labels])
    variance = groups.bincount(deviations).square().sum()
    size = 1 / groups.bincount(weights).square().sum()
    if variance > 1e-12:
        size = torch.minimum(mean * (1 - mean) / variance, 1 / weights.square().sum())
    spread = Z_95**2 / size
    radius = (spread * mean * (1 - mean) + spread**2 / 4).clamp(min=0).sqrt()
    low, high = ((mean + spread / 2 + sign * radius) / (1 + spread) for sign in (-1, 1))
    return 100 * float(mean), 100 * float(low.clamp(min=0)), 100 * float(high.clamp(max=1))
