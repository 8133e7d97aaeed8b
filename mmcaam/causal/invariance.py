"""The invariant loss, in its per-split form (A17, A18) and its gradient-penalty form (5, A16)."""

import torch
from torch import Tensor
from torch.nn import functional

# The number of weights in the classifier for which the paper chose λ: 10 classes of 512 channels.
PAPER_WEIGHTS = 5120


def membership_of(splits: Tensor, num_splits: int) -> Tensor:
    """Turn split numbers (N,) into one-hot rows (N, m). A row outside every split is all zeros."""
    return splits[:, None] == torch.arange(num_splits, device=splits.device)


def split_means(values: Tensor, membership: Tensor) -> Tensor:
    """Average ``values`` (N, D) within each column of the one-hot ``membership`` (N, m), giving (m, D).

    An empty split has mean zero. Leading dimensions hold separate batches.
    """
    membership = membership.to(values.dtype)
    sizes = membership.sum(-2)
    return membership.mT @ values / torch.where(sizes > 0.5, sizes, 1)[..., None]


def weight_variance(weights: Tensor) -> Tensor:
    """Equation A18: how far m classifiers' weights (m, ...) lie from their mean, relative to their size.

    The paper's size is the L1 norm, which grows with classes × width, so that a λ which suits ten classes
    makes two diverge. Here it is the norm that as many weights as the paper's would have.
    """
    weights = weights.flatten(1)
    # Squared distances, not a squared norm: its gradient is defined where the weights coincide.
    distances = (weights - weights.mean(0)).square().sum(1)
    return (distances / (PAPER_WEIGHTS * weights.abs().mean(1)).square()).mean()


def risks_and_scale_gradients(logits: Tensor, labels: Tensor) -> Tensor:
    """Return each sample's cross-entropy, and its gradient at the dummy classifier w = 1, as (N, 1 + K).

    The dummy classifier is one scale for each class, so the gradient has a closed form. ``labels`` are
    classes (N,), or shares of each class (N, K).
    """
    risks = functional.cross_entropy(logits, labels, reduction='none')
    targets = labels if labels.ndim == 2 else functional.one_hot(labels, logits.shape[1])
    gradients = (logits.softmax(1) - targets) * logits
    return torch.cat([risks[:, None], gradients], 1)


def invariant_loss(sample_terms: Tensor, membership: Tensor, penalty_weight: float) -> Tensor:
    """Equation 5 for each batch, from the result of :func:`risks_and_scale_gradients`."""
    means = split_means(sample_terms, membership)
    return means[..., 0].sum(-1) + penalty_weight * means[..., 1:].square().sum((-2, -1))
