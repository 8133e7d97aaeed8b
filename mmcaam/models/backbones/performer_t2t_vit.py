from typing import Any

from mmpretrain.models.backbones import T2T_ViT
from mmpretrain.registry import MODELS
from torch import nn

from ..layers.performer import PerformerLayer


@MODELS.register_module()
class PerformerT2TViT(T2T_ViT):
    """Upstream's T2T-ViT with the performer tokeniser that it lacks. The defaults are T2T-ViT-7.

    Other arguments are as upstream.
    """

    def __init__(
        self,
        embed_dims: int = 256,
        num_layers: int = 7,
        num_heads: int = 4,
        mlp_ratio: float = 2,
        **kwargs: Any,
    ) -> None:
        layer = dict(num_heads=num_heads, feedforward_channels=int(mlp_ratio * embed_dims))
        super().__init__(embed_dims=embed_dims, num_layers=num_layers, **{'layer_cfgs': layer, **kwargs})
        for name in ('attention1', 'attention2'):
            attention = getattr(self.tokens_to_token, name).attn
            setattr(self.tokens_to_token, name, PerformerLayer(attention.input_dims, attention.embed_dims))
        for block in self.encoder:
            # Upstream's T2T layers divide their logits by d^-0.5, where the paper multiplies.
            block.attn.scaled_dot_product_attention = nn.functional.scaled_dot_product_attention
        for linear in self.modules():
            if isinstance(linear, nn.Linear):
                nn.init.trunc_normal_(linear.weight, std=0.02)
                if linear.bias is not None:
                    nn.init.zeros_(linear.bias)
