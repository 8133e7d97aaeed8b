from collections.abc import Sequence

import torch
from mmcv.cnn import ConvModule
from mmengine.model import BaseModule
from mmpretrain.models.backbones.resnet import BasicBlock
from mmpretrain.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional

from mmcaam.utils.errors import UserError, require_count

from .signed_resnet import SignedBlock


class PaddedShortcut(nn.Module):
    """Halves the map and doubles the channels with zeros, without weights."""

    def forward(self, maps: Tensor) -> Tensor:
        padding = maps.shape[1] // 2
        return functional.pad(maps[:, :, ::2, ::2], (0, 0, 0, 0, padding, padding))


class Parallel(nn.ModuleList):
    """Runs each block on the same input, and joins their channels."""

    def forward(self, maps: Tensor) -> Tensor:
        return torch.cat([block(maps) for block in self], 1)


@MODELS.register_module()
class CIFARResNet(BaseModule):
    """He et al.'s ResNet of three groups of blocks, for 32 × 32 images, with zero-padded shortcuts.

    Args:
        depth: 6n + 2, for n blocks in each group.
        base_channels: The first group's width, an even number. The last group has four times as many.
        last_blocks: Copies of the last block that run side by side. BBN and TDE have two, which doubles
            the output's channels.
        stem_stride: 2 makes the network four times cheaper.
        signed: Leave the last ReLU out, as LUCIR and PODNet do.
        out_indices: The groups whose maps are returned.
    """

    def __init__(
        self,
        depth: int = 32,
        base_channels: int = 16,
        last_blocks: int = 1,
        stem_stride: int = 1,
        signed: bool = False,
        out_indices: Sequence[int] = (2,),
        init_cfg: dict | None = None,
    ) -> None:
        super().__init__(init_cfg or dict(type='Kaiming', layer='Conv2d', mode='fan_in'))
        require_count('last_blocks of CIFARResNet', last_blocks)
        if depth < 8 or depth % 6 != 2:
            raise UserError(f'depth of CIFARResNet is {depth}, but must be 6n + 2, such as 8, 20 or 32.')
        if base_channels % 2:
            raise UserError(f'base_channels of CIFARResNet is {base_channels}, but must be even.')
        self.out_indices = out_indices
        self.stem = ConvModule(3, base_channels, 3, stem_stride, padding=1, norm_cfg=dict(type='BN'))

        per_stage = depth // 6

        def block(stage: int, index: int) -> nn.Module:
            width = base_channels * 2**stage
            kind = SignedBlock if signed and (stage, index) == (2, per_stage - 1) else BasicBlock
            if stage and not index:
                return kind(width // 2, width, stride=2, downsample=PaddedShortcut())
            return kind(width, width)

        blocks = [[block(stage, index) for index in range(per_stage)] for stage in range(3)]
        if last_blocks > 1:
            blocks[-1][-1] = Parallel(block(2, per_stage - 1) for _ in range(last_blocks))
        self.stages = nn.ModuleList(nn.Sequential(*stage) for stage in blocks)

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        maps = [self.stem(images)]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return tuple(maps[1:][index] for index in self.out_indices)
