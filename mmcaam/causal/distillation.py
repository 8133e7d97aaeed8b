"""Distances between what a model and its teacher compute, one for each of N images."""

import torch
from torch import Tensor
from torch.nn import functional


def pooled_distance(maps: Tensor, teacher_maps: Tensor) -> Tensor:
    """PODNet's spatial distance between maps (N, C, H, W) (Douillard et al., 2020)."""

    def profile(values: Tensor) -> Tensor:
        energy = values.float().square()
        return functional.normalize(torch.cat([energy.sum(3).flatten(1), energy.sum(2).flatten(1)], 1))

    return torch.linalg.vector_norm(profile(maps) - profile(teacher_maps), dim=1)


def ranking_violations(cosines: Tensor, targets: Tensor, num_old: int, margin: float, rivals: int) -> Tensor:
    """LUCIR's hinge (Hou et al., 2019): the own class should lead the closest new ones by ``margin``."""
    closest = cosines[:, num_old:].topk(min(rivals, cosines.shape[1] - num_old)).values
    own = (cosines * targets).sum(1, keepdim=True)
    return (margin - own + closest).relu().mean(1)
