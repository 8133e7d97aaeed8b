"""ViT-CaaM, on T2T-ViT as in the paper and on upstream's plain vision transformer."""

from collections.abc import Sequence
from typing import Any

from mmpretrain.models.backbones import VisionTransformer
from mmpretrain.registry import MODELS
from torch import Tensor, nn

from mmcaam.structures import StreamMaps
from mmcaam.utils.errors import UserError, require_count

from ..layers.caam_encoder import CaaMEncoderLayer
from .performer_t2t_vit import PerformerT2TViT


def _add_streams(
    layers: nn.ModuleList, caam_blocks: int, out_indices: Sequence[int], learn_scale: bool
) -> None:
    require_count('caam_blocks', caam_blocks)
    last = len(layers) - 1
    if caam_blocks > len(layers):
        raise UserError(
            f'caam_blocks is {caam_blocks}, but this transformer has {len(layers)} layers. Lower it.'
        )
    if last not in out_indices:
        raise UserError("CaaM's streams leave the last layer. Add -1 to the backbone's out_indices.")
    for index in range(len(layers) - caam_blocks, len(layers)):
        layers[index] = CaaMEncoderLayer(layers[index], index == last, learn_scale)


def _part_streams(outputs: tuple[Tensor, ...]) -> StreamMaps:
    """The streams came through upstream's final norm and pooling as one batch."""
    causal, confounder, mixed = outputs[-1].chunk(3)
    return StreamMaps.of([*outputs[:-1], causal], confounder, mixed)


@MODELS.register_module()
class CaaMT2TViT(PerformerT2TViT):
    """T2T-ViT whose last ``caam_blocks`` layers, the paper's M, have both streams.

    With ``learn_scale``, it learns each channel's share of the confounder stream, which is 1 in the paper.
    """

    def __init__(self, caam_blocks: int = 4, learn_scale: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        _add_streams(self.encoder, caam_blocks, self.out_indices, learn_scale)

    def forward(self, images: Tensor) -> StreamMaps:
        return _part_streams(super().forward(images))


@MODELS.register_module()
class CaaMVisionTransformer(VisionTransformer):
    """A ``VisionTransformer`` with the streams and the two arguments of :class:`CaaMT2TViT`."""

    def __init__(self, caam_blocks: int = 4, learn_scale: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        _add_streams(self.layers, caam_blocks, self.out_indices, learn_scale)

    def forward(self, images: Tensor) -> StreamMaps:
        return _part_streams(super().forward(images))
