"""Normalising features by group, and removing the head classes' direction from them."""

from torch import Tensor

# Keeps a vector of zeros at zero, with a gradient that half precision can hold.
MIN_NORM = 1e-4


def normalize_groups(vectors: Tensor, groups: int = 1, slack: float = 0.0) -> Tensor:
    """Cut vectors (..., C) into groups of channels, and divide each by its length plus ``slack``."""
    parts = vectors.unflatten(-1, (groups, -1))
    return (parts / (parts.norm(dim=-1, keepdim=True) + slack).clamp(min=MIN_NORM)).flatten(-2)


def projection(features: Tensor, direction: Tensor, groups: int = 1) -> Tensor:
    """Return the part of features (N, C) that lies along a direction (C,), group by group."""
    units = normalize_groups(direction, groups).unflatten(-1, (groups, -1))
    lengths = (features.unflatten(-1, (groups, -1)) * units).sum(-1, keepdim=True)
    return (lengths * units).flatten(-2)
