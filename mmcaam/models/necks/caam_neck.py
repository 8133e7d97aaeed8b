from mmengine.model import BaseModule
from mmpretrain.registry import MODELS
from torch import Tensor, nn

from mmcaam.structures import StreamMaps
from mmcaam.utils.errors import UserError

from ..layers.cbam import CBAM


@MODELS.register_module()
class CaaMNeck(BaseModule):
    """Gives any backbone CaaM's streams, by one complementary attention on its last maps, and pools them.

    The mixed stream is the backbone's own feature.

    Args:
        in_channels: The maps' channels. They may come first or, as in timm's Swin, last.
    """

    def __init__(self, in_channels: int, init_cfg: dict | None = None) -> None:
        super().__init__(init_cfg)
        self.in_channels = in_channels
        self.attention = CBAM(in_channels)
        nn.init.zeros_(self.attention.spatial_norm.weight)

    def disentangle(self, outputs: tuple[Tensor, ...]) -> StreamMaps:
        """Return each stream's maps (N, C, H, W)."""
        maps = outputs[-1]
        if maps.ndim != 4:
            raise UserError(
                f'CaaMNeck needs feature maps, but the backbone gives the shape {list(maps.shape)}.\n'
                "Give it out_type='featmap' if it is upstream's, or features_only=True if it is timm's."
            )
        if self.in_channels not in (maps.shape[1], maps.shape[3]):
            raise UserError(
                f"in_channels of CaaMNeck is {self.in_channels}, but the backbone's maps have the shape "
                f'{list(maps.shape[1:])}. Set it, and model.head.in_channels, to their channels.'
            )
        if maps.shape[1] != self.in_channels:
            maps = maps.permute(0, 3, 1, 2)
        causal = self.attention(maps)
        return StreamMaps.of([causal], confounder=maps - causal, mixed=maps)

    def forward(self, outputs: tuple[Tensor, ...]) -> StreamMaps:
        maps = self.disentangle(outputs)
        return StreamMaps.of([maps[-1].mean((2, 3))], maps.confounder.mean((2, 3)), maps.mixed.mean((2, 3)))
