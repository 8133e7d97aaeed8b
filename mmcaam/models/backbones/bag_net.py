from typing import Any

from mmpretrain.models.backbones import ResNet
from mmpretrain.registry import MODELS
from torch import nn

from mmcaam.utils.errors import require_choice

# The groups of blocks that keep one 3 × 3 convolution, by the receptive field that this gives.
WIDE_STAGES = {9: 2, 17: 3, 33: 4}


@MODELS.register_module()
class BagNet(ResNet):
    """A ResNet that sees only small patches (Brendel and Bethge, 2019): textures, but no shapes.

    Other arguments are as for upstream's ResNet.

    Args:
        receptive_field: A patch's side in pixels: 9, 17 or 33.
    """

    conv1: nn.Conv2d

    def __init__(self, depth: int = 18, receptive_field: int = 33, **kwargs: Any) -> None:
        require_choice('receptive_field of BagNet', receptive_field, WIDE_STAGES)
        super().__init__(depth, **{'strides': (2, 2, 2, 1), 'style': 'pytorch', **kwargs})
        self.conv1 = nn.Conv2d(self.conv1.in_channels, self.conv1.out_channels, 3, padding=1, bias=False)
        self.maxpool = nn.Identity()
        for position, stage in enumerate(getattr(self, name) for name in self.res_layers):
            wide = [name for name, part in stage.named_modules() if getattr(part, 'kernel_size', 1) == (3, 3)]
            for name in wide[position < WIDE_STAGES[receptive_field] :]:
                conv = stage.get_submodule(name)
                stage.set_submodule(
                    name, nn.Conv2d(conv.in_channels, conv.out_channels, 1, conv.stride, bias=False)
                )
