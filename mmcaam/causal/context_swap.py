"""An intervention on the context: keep what the causal stream attends to, and replace the rest."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

# How sharply a mask goes from context to object, on an attention scale of 0 to 1.
EDGE_SHARPNESS = 4
# An image's tint is the mean colour of each cell of a grid this wide, which is too coarse to hold a shape.
TINT_GRID = 2


def object_masks(maps: Tensor, size: Sequence[int], context_area: float) -> Tensor:
    """Turn feature maps (N, C, h, w) into soft masks (N, 1, *size) of the objects.

    Attention is the mean activation. The least attended ``context_area`` of each image is below ½.
    """
    attention = functional.interpolate(maps.float().mean(1, keepdim=True), size, mode='bilinear').flatten(1)
    low, high = attention.aminmax(dim=1, keepdim=True)
    position = max(round(context_area * attention.shape[1]), 1)
    threshold = attention.kthvalue(position, 1, keepdim=True).values
    return (EDGE_SHARPNESS * (attention - threshold) / (high - low + 1e-6)).sigmoid().view(-1, 1, *size)


def swap_contexts(images: Tensor, masks: Tensor, partners: Tensor, shares: Tensor) -> Tensor:
    """Give image i the context of image ``partners[i]``, and blend the rest at ``shares[i]``.

    Only pixels that are context in both are swapped, so that the partner's object does not come along.
    """
    both_context = (1 - masks) * (1 - masks[partners])
    return torch.lerp(images, images[partners], shares + (1 - shares) * both_context)


def swap_tints(images: Tensor, donors: Tensor) -> Tensor:
    """Give image i the coarse colours of image ``donors[i]``, and keep its detail."""
    tints = functional.adaptive_avg_pool2d(images, TINT_GRID)
    return images + functional.interpolate(tints[donors] - tints, images.shape[2:], mode='bilinear')
