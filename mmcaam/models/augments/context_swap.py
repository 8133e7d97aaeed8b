"""Show every object in other images' contexts, with the model's own attention as the mask."""

import torch
from mmpretrain.registry import MODELS
from torch import Tensor, nn

from mmcaam.causal.context_swap import object_masks, swap_contexts
from mmcaam.utils.errors import require_range

from ..utils import evaluating


@MODELS.register_module()
class ContextSwap(nn.Module):
    """Mixes each training image with another of its batch, and keeps its label.

    Where the model attends in neither image, the partner replaces the pixels outright. Elsewhere it
    shows through faintly. Finding the masks costs one more forward pass, without gradients.

    Args:
        blend: The partner's largest share of an attended pixel. Each image draws its share uniformly.
        context_area: The share of an image that counts as context. At 0, whole images are blended, and
            the model is not asked.
    """

    def __init__(self, blend: float = 0.5, context_area: float = 0.5) -> None:
        super().__init__()
        require_range('blend of ContextSwap', blend, 0, 1)
        require_range('context_area of ContextSwap', context_area, 0, 1)
        self.blend = blend
        self.context_area = context_area

    @torch.no_grad()
    def forward(self, images: Tensor, backbone: nn.Module) -> Tensor:
        partners = torch.randperm(len(images), device=images.device)
        shares = self.blend * torch.rand(len(images), 1, 1, 1, device=images.device)
        if self.context_area:
            with evaluating(backbone):
                masks = object_masks(backbone(images)[-1], images.shape[2:], self.context_area)
        else:
            masks = torch.ones_like(shares)
        return swap_contexts(images, masks, partners, shares)
