"""ViT-CaaM's transformer layer (equations 12 and 13)."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


def split_heads(qkv: Tensor, num_heads: int) -> tuple[Tensor, ...]:
    """Turn an upstream attention's ``qkv`` (N, L, 3C) into queries, keys and values (N, heads, L, d)."""
    return qkv.unflatten(2, (3, num_heads, -1)).permute(2, 0, 3, 1, 4).unbind()


class CaaMEncoderLayer(nn.Module):
    """One of upstream's encoder layers, with a second stream that attends to what the first does not.

    It takes over the plain layer's parts under the same names, so a plain transformer's weights fit.

    Args:
        is_last: Return the causal, confounder and mixed tokens as one batch, not the mixed alone.
        learn_scale: Whether ``confounder_scale`` trains.

    Attributes:
        confounder_scale: Each channel's share of the confounder stream in the mixed one. It starts at the
            paper's 1, or at 0 under plain weights, which then compute what they did.
    """

    def __init__(self, plain: Any, is_last: bool, learn_scale: bool = True) -> None:
        super().__init__()
        self.ln1, self.attn, self.ln2, self.ffn = plain.ln1, plain.attn, plain.ln2, plain.ffn
        self.is_last = is_last
        self.confounder_scale = nn.Parameter(
            torch.ones(self.attn.embed_dims), requires_grad=learn_scale and self.attn.qkv.weight.requires_grad
        )

    def _attend(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        attn = self.attn
        heads = functional.scaled_dot_product_attention(
            queries, keys, values, dropout_p=attn.attn_drop if self.training else 0.0
        )
        return attn.out_drop(attn.gamma1(attn.proj_drop(attn.proj(heads.transpose(1, 2).flatten(2)))))

    def forward(self, tokens: Tensor) -> Tensor:
        queries, keys, values = split_heads(self.attn.qkv(self.ln1(tokens)), self.attn.num_heads)
        # Only the causal stream gets the shortcut, which is what sets the two apart.
        both = torch.cat([tokens + self._attend(queries, keys, values), self._attend(-queries, keys, values)])
        both = self.ffn(self.ln2(both), identity=both)
        causal, confounder = both.chunk(2)
        mixed = causal + self.confounder_scale * confounder
        return torch.cat([both, mixed]) if self.is_last else mixed

    def _load_from_state_dict(self, state_dict: dict, prefix: str, *args: Any, **kwargs: Any) -> None:
        if f'{prefix}attn.qkv.weight' in state_dict:
            state_dict.setdefault(f'{prefix}confounder_scale', torch.zeros_like(self.confounder_scale))
        super()._load_from_state_dict(state_dict, prefix, *args, **kwargs)
