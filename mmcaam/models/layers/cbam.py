"""The convolutional block attention module (Woo et al., 2018)."""

import math

import torch
from mmcv.cnn import build_norm_layer
from torch import Tensor, nn
from torch.nn import functional

OPEN_LOGIT = 5.0
# What two open gates let through.
OPEN_SHARE = (1 + math.exp(-OPEN_LOGIT)) ** -2


class CBAM(nn.Module):
    """A channel gate, then a spatial gate. Returns the attended part of maps (N, C, H, W).

    Args:
        channels: C.
        reduction: How much narrower the channel gate's hidden layer is. It keeps at least two units.
        norm_cfg: The spatial gate's batch norm, as upstream describes one.
    """

    def __init__(self, channels: int, reduction: int = 16, norm_cfg: dict | None = None) -> None:
        super().__init__()
        hidden = max(channels // reduction, 2)
        self.squeeze = nn.Linear(channels, hidden)
        self.expand = nn.Linear(hidden, channels)
        self.spatial_conv = nn.Conv2d(2, 1, 7, padding=3, bias=False)
        self.spatial_norm = build_norm_layer(norm_cfg or dict(type='BN'), 1)[1]

    def forward(self, maps: Tensor) -> Tensor:
        peaks = functional.max_pool2d(maps, maps.shape[2:]).flatten(1)
        # Working on (N, H, W, C) keeps the gradients of channels-last maps in their layout.
        pixels = maps.permute(0, 2, 3, 1)
        pooled = torch.stack([pixels.mean((1, 2)), peaks])
        pixels = pixels * self.expand(self.squeeze(pooled).relu()).sum(0).sigmoid()[:, None, None]
        summary = torch.stack([pixels.max(3).values, pixels.mean(3)], 3).permute(0, 3, 1, 2)
        spatial_gate = self.spatial_norm(self.spatial_conv(summary)).sigmoid()
        return (pixels * spatial_gate.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)

    def open_state(self) -> dict[str, Tensor]:
        """Return a state dict in which both gates let nearly everything through, and can still learn."""
        state = self.state_dict()
        # The channel gate adds its bias twice, once for each pooling.
        values = {
            'expand.weight': 0,
            'expand.bias': OPEN_LOGIT / 2,
            'spatial_norm.weight': 0,
            'spatial_norm.bias': OPEN_LOGIT,
        }
        return state | {key: torch.full_like(state[key], value) for key, value in values.items()}
