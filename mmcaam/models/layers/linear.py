from mmpretrain.registry import MODELS
from torch import nn


@MODELS.register_module()
class LinearLayer(nn.Linear):
    """Features (N, C) to logits (N, K). A head builds it, and gives it both widths."""

    def __init__(self, in_channels: int, num_classes: int, bias: bool = True) -> None:
        super().__init__(in_channels, num_classes, bias)
