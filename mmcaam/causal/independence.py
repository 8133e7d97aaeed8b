"""The Hilbert-Schmidt independence criterion."""

import torch
from torch import Tensor


def hsic(first: Tensor, second: Tensor) -> Tensor:
    """Song et al.'s unbiased estimate for two features (N, ...) of one batch. It is 0 below four rows.

    The kernels are Gaussian, and as wide as the median distance between rows.
    """
    count = len(first)
    if count < 4:
        return 0 * (first.sum() + second.sum())
    with torch.autocast(first.device.type, enabled=False):
        k, l = _hollow_kernel(first.float()), _hollow_kernel(second.float())  # noqa: E741
        total = (
            (k * l).sum()
            + k.sum() * l.sum() / ((count - 1) * (count - 2))
            - 2 * k.sum(0) @ l.sum(0) / (count - 2)
        )
    return total / (count * (count - 3))


def _hollow_kernel(features: Tensor) -> Tensor:
    """Return the kernel matrix with zeros on its diagonal."""
    centred = features - features.mean(0)
    lengths = centred.square().sum(1)
    squared = (lengths[:, None] + lengths - 2 * centred @ centred.T).clamp(min=0)
    rows, columns = torch.triu_indices(len(squared), len(squared), offset=1, device=features.device)
    width = squared.detach()[rows, columns].median().clamp(min=1e-8)
    return (-squared / (2 * width)).exp() * (1 - torch.eye(len(features), device=features.device))
