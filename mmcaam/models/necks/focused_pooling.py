import math
from typing import Any

import torch
from mmpretrain.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional

from mmcaam.utils.errors import UserError, require_range

# Only cells with next to no attention count as context.
CONTEXT_POWER = 4


@MODELS.register_module()
class FocusedPooling(nn.Module):
    """Average pooling in training. The finished model pools what it attends to, less the context's effect.

    A cell's attention is its mean activation in the backbone's last maps. If the backbone has several
    ``out_indices``, its first maps are a second stream, which is pooled where attention is least.

    Args:
        power: A cell weighs as its attention to this power. At 0, all weigh alike.
        strength: How much of the measured effect is subtracted.

    Attributes:
        effect: From the context and a constant to what is subtracted, (C, C₀ + 1). None until finished.
    """

    effect: Tensor | None

    def __init__(self, power: float = 2.0, strength: float = 1.0) -> None:
        super().__init__()
        require_range('power of FocusedPooling', power, 0, 16)
        require_range('strength of FocusedPooling', strength, 0, math.inf)
        self.power = power
        self.strength = strength
        self.register_buffer('effect', None)
        # Loading needs a tensor to tell the device.
        self.register_buffer('_device_marker', torch.empty(0), persistent=False)

    def forward(self, outputs: tuple[Tensor, ...]) -> tuple[Tensor]:
        if any(maps.ndim != 4 for maps in outputs):
            raise UserError(
                'FocusedPooling needs feature maps, but the backbone gives the shapes '
                f'{[list(maps.shape) for maps in outputs]}.\n'
                "Give it out_type='featmap' if it is upstream's, or features_only=True if it is timm's."
            )
        if self.training or self.effect is None:
            # This order keeps the gradients of channels-last maps in their layout.
            return (outputs[-1].permute(0, 2, 3, 1).mean((1, 2)),)
        objects, contexts = self.streams(outputs)
        if len(outputs) == 1 or self.effect.shape[1] == 1:
            return (objects,)
        return (
            objects - self.strength * functional.linear(contexts, self.effect[:, :-1], self.effect[:, -1]),
        )

    def streams(self, outputs: tuple[Tensor, ...]) -> tuple[Tensor, Tensor]:
        """Return the objects' vectors (N, C) and the contexts' (N, C₀). With one output, C₀ is 0."""
        first, last = outputs[0].float(), outputs[-1].float()
        attention = last.detach().abs().mean(1, keepdim=True)
        low, high = attention.amin((2, 3), keepdim=True), attention.amax((2, 3), keepdim=True) + 1e-6
        objects = _pooled(last, (attention / high) ** self.power)
        if len(outputs) == 1:
            return objects, objects[:, :0]
        neglect = ((high - attention) / (high - low + 1e-6)) ** CONTEXT_POWER
        return objects, _pooled(first, functional.interpolate(neglect, first.shape[2:], mode='bilinear'))

    def _load_from_state_dict(self, state_dict: dict, prefix: str, *args: Any, **kwargs: Any) -> None:
        """The data decides the effect's shape. An empty one stands for none, as weights in training have."""
        self.effect = None
        if (saved := state_dict.pop(key := f'{prefix}effect', None)) is not None and saved.numel():
            self.effect, state_dict[key] = self.get_buffer('_device_marker').new_empty(saved.shape), saved
        super()._load_from_state_dict(state_dict, prefix, *args, **kwargs)


def _pooled(maps: Tensor, weights: Tensor) -> Tensor:
    weights = weights + 1e-12
    return (maps * weights).sum((2, 3)) / weights.sum((2, 3))
