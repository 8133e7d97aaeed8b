from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from mmpretrain.registry import MODELS
from torch import Tensor

from mmcaam.structures import StreamMaps
from mmcaam.utils.errors import UserError, require_count

from .attention_blocks import CBAMBlock, DisentanglementBlock, MergeBlock
from .cbam_resnet import CBAMResNet


@MODELS.register_module()
class CaaMResNet(CBAMResNet):
    """CNN-CaaM: a CBAM ResNet whose last blocks keep what attention drops as a second stream.

    Args:
        depth: As in :class:`CBAMResNet`, which also has the other arguments.
        caam_blocks: The paper's M, counted as in its Table A2. At 1, the last block splits its output.
            From 2 on, the last M blocks run on both streams, and the block before them splits.
        share_shortcut_norm: Pass both streams' shortcuts through one batch norm, as the authors' code does.
    """

    def __init__(
        self, depth: int, caam_blocks: int = 2, share_shortcut_norm: bool = False, **kwargs: Any
    ) -> None:
        require_count('caam_blocks of CaaMResNet', caam_blocks)
        self.caam_blocks = caam_blocks
        self.share_shortcut_norm = share_shortcut_norm
        super().__init__(depth, **kwargs)

    def _block_types(self, num_blocks: int) -> Sequence[Callable[..., CBAMBlock]]:
        merges = 0 if self.caam_blocks == 1 else self.caam_blocks
        if merges >= num_blocks:
            raise UserError(
                f'caam_blocks is {self.caam_blocks}, but this ResNet has {num_blocks} blocks and one of them '
                f'must split the streams first. Use {max(num_blocks - 1, 1)} or less.'
            )
        merge = partial(MergeBlock, share_shortcut_norm=self.share_shortcut_norm)
        return [*[CBAMBlock] * (num_blocks - merges - 1), DisentanglementBlock, *[merge] * merges]

    def forward(self, images: Tensor) -> StreamMaps:
        maps = self.stem(images) if self.deep_stem else self.relu(self.norm1(self.conv1(images)))
        maps = self.maxpool(maps)
        outputs = []
        for index, stage in enumerate(self.stages):
            maps = stage(maps)
            if index in self.out_indices:
                outputs.append(maps[0].relu() if isinstance(maps, tuple) else maps)
        causal, confounder = maps
        return StreamMaps.of(outputs, confounder=confounder.relu(), mixed=(causal + confounder).relu())
