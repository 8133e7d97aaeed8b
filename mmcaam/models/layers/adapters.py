"""Small trained parts that change what a frozen network's blocks compute. Each starts as no change."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from mmpretrain.registry import MODELS
from torch import Tensor, nn

from mmcaam.utils.errors import UserError, require_count, require_range

# What timm, transformers and mmpretrain call the layer norm in front of a transformer's MLP.
MLP_NORMS = ('norm2', 'layernorm_after', 'layer_norm2', 'ln2')
# Biases may start at 0, and the factors of norms at 1.
UNIT_RANGE = 0.01, 0.2


class Adapter(nn.Module):
    """``TunedNetwork`` builds one with the ``blocks`` that it adapts, which it must not keep as children.

    Attributes:
        is_on: Whether the pass at hand is an adapted one. Hooks in the blocks must do nothing otherwise.
    """

    is_on = False

    def changes(self, blocks: Sequence[nn.Module]) -> dict[Tensor, Tensor]:
        """Return what to add to some of the blocks' weights."""
        return {}


@MODELS.register_module()
class AdaptFormer(Adapter):
    """A bottleneck beside each MLP (Chen et al., 2022). The defaults are those of APER and RanPAC.

    Args:
        width: The bottleneck's channels.
        scale, learn_scale: The factor on its output, and whether that trains.
        norm: Give it a layer norm of its own, as LIFT does.
    """

    def __init__(
        self,
        blocks: Sequence[nn.Module],
        width: int = 64,
        scale: float = 0.1,
        learn_scale: bool = False,
        norm: bool = False,
        dropout: float = 0.1,
    ) -> None:
        super().__init__()
        require_count('width of AdaptFormer', width)
        require_range('scale of AdaptFormer', scale, 0, math.inf)
        require_range('dropout of AdaptFormer', dropout, 0, 1)
        if not (layers := _transformer_layers(blocks)):
            raise UserError(
                'AdaptFormer finds no transformer layer in the blocks that it adapts.\n'
                "Use a transformer, or the adapter dict(type='BlockTuning')."
            )
        self.branches = nn.ModuleList()
        for _, mlp_norm in layers:
            (channels,) = mlp_norm.normalized_shape
            down, up = nn.Linear(channels, width), nn.Linear(width, channels)
            for weight in (down.bias, *up.parameters()):
                nn.init.zeros_(weight)
            first = nn.LayerNorm(channels) if norm else nn.Identity()
            self.branches.append(nn.Sequential(first, down, nn.ReLU(), nn.Dropout(dropout), up))
        self.scales = nn.Parameter(torch.full((len(layers),), float(scale)), requires_grad=learn_scale)
        self._seen: list[Tensor] = []
        # Once and for all, since torch.compile cannot trace a hook's registration.
        for number, (layer, mlp_norm) in enumerate(layers):
            mlp_norm.register_forward_pre_hook(self._see)
            layer.register_forward_hook(partial(self._add_branch, number))

    def _see(self, mlp_norm: nn.Module, inputs: tuple[Tensor]) -> None:
        if self.is_on:
            self._seen.append(inputs[0])

    def _add_branch(self, number: int, layer: nn.Module, inputs: Any, output: Any) -> Any:
        if not self.is_on:
            return output
        tokens, *rest = output if isinstance(output, tuple) else (output,)
        tokens = tokens + self.scales[number] * self.branches[number](self._seen.pop()).reshape_as(tokens)
        return (tokens, *rest) if isinstance(output, tuple) else tokens


@MODELS.register_module()
class LoRA(Adapter):
    """A change of low rank to each linear layer's weights (Hu et al., 2022).

    It changes the weights and not the layers' outputs, since BEiT and EVA never call some of their layers.

    Args:
        rank, alpha: The change is α / rank times the product of two matrices of this rank.
    """

    def __init__(self, blocks: Sequence[nn.Module], rank: int = 4, alpha: float = 4.0) -> None:
        super().__init__()
        require_count('rank of LoRA', rank)
        require_range('alpha of LoRA', alpha, 0, math.inf)
        if not (weights := _linear_weights(blocks)):
            raise UserError(
                'LoRA finds no linear layer in the blocks that it adapts.\n'
                "Use a transformer, or the adapter dict(type='BlockTuning')."
            )
        self.scale = alpha / rank
        self.downs = nn.ParameterList(nn.Linear(own.shape[1], rank).weight for own in weights)
        self.ups = nn.ParameterList(torch.zeros(len(own), rank) for own in weights)

    def changes(self, blocks: Sequence[nn.Module]) -> dict[Tensor, Tensor]:
        factors = zip(_linear_weights(blocks), self.ups, self.downs, strict=True)
        return {weight: self.scale * up @ down for weight, up, down in factors}


@MODELS.register_module()
class BlockTuning(Adapter):
    """Fine-tunes every weight of the blocks.

    It learns each tensor's change in units of that tensor's size, so one learning rate suits networks whose
    weights differ tenfold, and weight decay pulls towards the pretrained values.
    """

    def __init__(self, blocks: Sequence[nn.Module]) -> None:
        super().__init__()
        self.steps = nn.ParameterList(torch.zeros_like(weight) for weight in _weights(blocks))

    def changes(self, blocks: Sequence[nn.Module]) -> dict[Tensor, Tensor]:
        return {
            weight: step * weight.square().mean().sqrt().clamp(*UNIT_RANGE)
            for weight, step in zip(_weights(blocks), self.steps, strict=True)
        }


def _weights(blocks: Sequence[nn.Module]) -> list[Tensor]:
    return list(nn.ModuleList(blocks).parameters())


def _linear_weights(blocks: Sequence[nn.Module]) -> list[Tensor]:
    return [layer.weight for layer in nn.ModuleList(blocks).modules() if isinstance(layer, nn.Linear)]


def _transformer_layers(blocks: Sequence[nn.Module]) -> list[tuple[nn.Module, nn.LayerNorm]]:
    """Return each layer, with the norm whose input is that of its MLP's branch."""
    return [
        (layer, part)
        for layer in nn.ModuleList(blocks).modules()
        for name, part in layer.named_children()
        if name in MLP_NORMS and isinstance(part, nn.LayerNorm)
    ]
