"""Residual blocks with attention: CBAM's, and CaaM's disentanglement and merge blocks.

Each takes over the layers of one of upstream's blocks under the same names, so a plain ResNet's weights fit.
"""

import copy
from collections.abc import Iterable
from typing import Any

import torch
from mmpretrain.models.backbones.resnet import BasicBlock, Bottleneck
from torch import Tensor, nn

from mmcaam.utils.errors import UserError

from ..layers.cbam import CBAM, OPEN_SHARE
from ..layers.split_norm import SplitBatchNorm


class CBAMBlock(nn.Module):
    """``relu(CBAM(residual(x)) + shortcut(x))``."""

    def __init__(self, plain: BasicBlock | Bottleneck, gate_norm_cfg: dict) -> None:
        super().__init__()
        numbers = (1, 2, 3) if isinstance(plain, Bottleneck) else (1, 2)
        self.conv_names = [f'conv{number}' for number in numbers]
        self.norm_names = [getattr(plain, f'norm{number}_name') for number in numbers]
        for conv, norm in zip(self.conv_names, self.norm_names, strict=True):
            self.add_module(conv, getattr(plain, conv))
            self.add_module(norm, getattr(plain, norm))
        self.downsample = plain.downsample or nn.Sequential()
        self.drop_path = plain.drop_path
        self.attention = CBAM(plain.out_channels, norm_cfg=gate_norm_cfg)

    @property
    def norms(self) -> list[nn.Module]:
        return [getattr(self, name) for name in self.norm_names]

    def residual(self, maps: Tensor, norms: Iterable[nn.Module]) -> Tensor:
        for position, (conv, norm) in enumerate(zip(self.conv_names, norms, strict=True)):
            maps = norm(getattr(self, conv)(maps.relu_() if position else maps))
        return self.drop_path(maps)

    def forward(self, maps: Tensor) -> Tensor:
        return (self.attention(self.residual(maps, self.norms)) + self.downsample(maps)).relu_()

    def start_from_scratch(self, zero_residual: bool) -> None:
        """Start with a flat spatial gate and, as upstream may, with no residual."""
        nn.init.zeros_(self.attention.spatial_norm.weight)
        if zero_residual:
            nn.init.zeros_(self.norms[-1].get_parameter('weight'))

    def _from_plain(self, plain: dict[str, Tensor]) -> dict[str, Tensor]:
        """Return the entries with which the causal stream computes what the plain block does."""
        gates = {f'attention.{key}': value for key, value in self.attention.open_state().items()}
        # The last norm makes up for what the open gates hold back.
        scaled = (f'{self.norm_names[-1]}.{name}' for name in ('weight', 'bias'))
        return gates | {key: plain[key] / OPEN_SHARE for key in scaled if key in plain}

    def _load_from_state_dict(self, state_dict: dict, prefix: str, *args: Any, **kwargs: Any) -> None:
        own = {key.removeprefix(prefix): value for key, value in state_dict.items() if key.startswith(prefix)}
        if own and not any(key.startswith('attention.') for key in own):
            state_dict.update({prefix + key: value for key, value in self._from_plain(own).items()})
        super()._load_from_state_dict(state_dict, prefix, *args, **kwargs)


class DisentanglementBlock(CBAMBlock):
    """The first D-Block (equations 9 and 10): one stream in, two out, both before their ReLU.

    Only the causal stream gets the shortcut, which is what sets the two apart.
    """

    def forward(self, maps: Tensor) -> tuple[Tensor, Tensor]:  # type: ignore[override]
        residual = self.residual(maps, self.norms)
        attended = self.attention(residual)
        return attended + self.downsample(maps), residual - attended


class MergeBlock(CBAMBlock):
    """An M-Block (equation 11) and the D-Block after it: two streams in and out, before their ReLU.

    The streams share convolutions, but not batch norm, whose running statistics would mix them.

    Args:
        share_shortcut_norm: Share that of the shortcut all the same, as the authors' code does.
    """

    def __init__(
        self, plain: BasicBlock | Bottleneck, gate_norm_cfg: dict, share_shortcut_norm: bool
    ) -> None:
        super().__init__(plain, gate_norm_cfg)
        self.confounder_norms = nn.ModuleList(copy.deepcopy(self.norms))
        has_own = self.downsample and not share_shortcut_norm
        self.confounder_shortcut_norm = copy.deepcopy(self.downsample[-1]) if has_own else None

    def forward(self, streams: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:  # type: ignore[override]
        causal, confounder = (stream.relu() for stream in streams)
        merged = self.residual(causal, self.norms) + self.residual(confounder, self.confounder_norms)
        attended = self.attention(merged)
        if self.downsample:
            causal, confounder = self._shortcuts(causal, confounder)
        return attended + causal, merged - attended + confounder

    def _shortcuts(self, causal: Tensor, confounder: Tensor) -> list[Tensor]:
        *layers, norm = self.downsample
        for layer in layers:
            causal, confounder = layer(causal), layer(confounder)
        if self.confounder_shortcut_norm is not None:
            return [norm(causal), self.confounder_shortcut_norm(confounder)]
        if isinstance(norm, SplitBatchNorm):
            return norm.in_turn(causal, confounder)
        return [norm(causal), norm(confounder)]

    def start_from_scratch(self, zero_residual: bool) -> None:
        super().start_from_scratch(zero_residual)
        if zero_residual:
            nn.init.zeros_(self.confounder_norms[-1].get_parameter('weight'))

    def _from_plain(self, plain: dict[str, Tensor]) -> dict[str, Tensor]:
        """The confounder stream copies the plain block's norms, and adds nothing to the merge at first."""
        twins = {name: f'confounder_norms.{position}' for position, name in enumerate(self.norm_names)}
        if self.confounder_shortcut_norm is not None:
            twins[f'downsample.{len(self.downsample) - 1}'] = 'confounder_shortcut_norm'
        missing = super()._from_plain(plain)
        for key, value in plain.items():
            owner, _, name = key.rpartition('.')
            if owner in twins:
                muted = owner == self.norm_names[-1] and name in ('weight', 'bias')
                missing[f'{twins[owner]}.{name}'] = torch.zeros_like(value) if muted else value
        return missing

    def _load_from_state_dict(self, state_dict: dict, prefix: str, *args: Any, **kwargs: Any) -> None:
        """Upstream would drop a norm that this block lacks, and compute another function, with a warning."""
        if self.confounder_shortcut_norm is None and f'{prefix}confounder_shortcut_norm.weight' in state_dict:
            raise UserError(
                "These weights have a batch norm for each stream's shortcut. Use the config that they were "
                'trained with, or set model.backbone.share_shortcut_norm=False.'
            )
        super()._load_from_state_dict(state_dict, prefix, *args, **kwargs)
