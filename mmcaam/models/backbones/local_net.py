from mmcv.cnn import ConvModule
from mmengine.model import BaseModule
from mmpretrain.registry import MODELS
from torch import Tensor, nn


@MODELS.register_module()
class LocalNet(BaseModule):
    """Two strided convolutions, which see 7 × 7 pixels: enough for colour and texture, too little for shape.

    Pooled and trained briefly, it learns what the context says about the class, and little else.

    Args:
        channels: The first layer's width. The output has twice as many.
    """

    def __init__(self, channels: int = 16, in_channels: int = 3, init_cfg: dict | None = None) -> None:
        super().__init__(init_cfg)
        self.layers = nn.Sequential(
            ConvModule(in_channels, channels, 3, stride=2, padding=1, norm_cfg=dict(type='BN')),
            ConvModule(channels, 2 * channels, 3, stride=2, padding=1, norm_cfg=dict(type='BN')),
        )

    def forward(self, images: Tensor) -> tuple[Tensor]:
        return (self.layers(images),)
