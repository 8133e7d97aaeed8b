"""Per-class quantities that follow from the training set's class sizes (K,). An empty class counts as 1."""

import torch
from torch import Tensor


def effective_number_weights(counts: Tensor, beta: float) -> Tensor:
    """Return 1 over each class's effective number of samples, (1 − β) / (1 − βⁿ) (Cui et al., 2019)."""
    # 1 − βⁿ loses most of its digits in single precision.
    return ((1 - beta) / (1 - beta ** counts.clamp(min=1).double())).float()


def ldam_margins(counts: Tensor, largest: float) -> Tensor:
    """Return margins in proportion to n^(−1/4) (Cao et al., 2019). An empty class has none."""
    margins = torch.where(counts > 0, counts.clamp(min=1) ** -0.25, 0)
    return largest * margins / margins.max()


def log_shares(counts: Tensor) -> Tensor:
    counts = counts.clamp(min=1)
    return (counts / counts.sum()).log()
