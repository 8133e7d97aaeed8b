"""ResNets whose features can be negative, as a cosine classifier's weights are (Hou et al., 2019)."""

from typing import Any

from mmpretrain.models.backbones import ResNet
from mmpretrain.models.backbones.resnet import BasicBlock
from mmpretrain.registry import MODELS
from torch import Tensor

from mmcaam.utils.errors import require_choice


class SignedBlock(BasicBlock):
    """Upstream's block without its last ReLU."""

    def forward(self, maps: Tensor) -> Tensor:
        residual = self.norm2(self.conv2(self.relu(self.norm1(self.conv1(maps)))))
        return residual + (maps if self.downsample is None else self.downsample(maps))


@MODELS.register_module()
class SignedResNet(ResNet):
    """Upstream's ResNet-18 or ResNet-34 without its last ReLU. It takes the same arguments and weights."""

    def __init__(self, depth: int, **kwargs: Any) -> None:
        require_choice('depth of SignedResNet', depth, (18, 34))
        super().__init__(depth, **kwargs)
        stage = getattr(self, self.res_layers[-1])
        width, dilation = stage[-1].out_channels, stage[-1].dilation
        stage[-1] = SignedBlock(
            width, width, dilation=dilation, conv_cfg=self.conv_cfg, norm_cfg=self.norm_cfg
        )
        self._freeze_stages()
