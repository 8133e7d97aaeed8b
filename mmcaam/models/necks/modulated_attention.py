from mmengine.model import BaseModule
from mmpretrain.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional


@MODELS.register_module()
class ModulatedAttention(BaseModule):
    """OLTR's neck: adds self-attention to the last map, weighted by a softmax over its places, and pools.

    It starts as plain average pooling.

    Args:
        in_channels: The map's channels.
        map_size: Its height and width.
    """

    def __init__(self, in_channels: int, map_size: int, init_cfg: dict | None = None) -> None:
        super().__init__(init_cfg)
        width = in_channels // 2
        self.query_key_value = nn.Linear(in_channels, 3 * width)
        self.output = nn.Linear(width, in_channels, bias=False)
        self.place_scores = nn.Linear(map_size**2 * in_channels, map_size**2)
        nn.init.zeros_(self.output.weight)

    def forward(self, maps: tuple[Tensor, ...]) -> tuple[Tensor]:
        places = maps[-1].flatten(2).mT
        query, key, value = self.query_key_value(places).chunk(3, 2)
        context = functional.scaled_dot_product_attention(query, key, value, scale=1.0)
        weights = self.place_scores(places.flatten(1)).softmax(1)
        return ((places + weights[..., None] * self.output(context)).mean(1),)
