import copy
from typing import Any

import torch
from mmpretrain.registry import MODELS
from torch import Tensor, nn
from torch.func import functional_call

from mmcaam.causal.invariance import membership_of
from mmcaam.structures import NO_SPLIT, Batch, Features
from mmcaam.utils.errors import require_count

from ..parts import Setup
from .stream_head import StreamHead


@MODELS.register_module()
class InvariantHead(StreamHead):
    """CaaM's classifiers (equations A17 to A19).

    Each split has a layer of its own on the causal stream, and their mean is the classifier g of
    inference. They start alike. The layer f scores the mixed stream, in training only.

    Args:
        num_splits: The paper's m. The sampler must have as many.
        layer: The config of each split's layer, without its widths. Linear and without bias by default.
        with_mixed: Whether there is a layer f.
    """

    def __init__(
        self,
        in_channels: int,
        num_classes: int,
        num_splits: int = 4,
        layer: dict | None = None,
        with_mixed: bool = True,
        init_cfg: dict | None = None,
    ) -> None:
        super().__init__(in_channels, num_classes, init_cfg)
        require_count('num_splits of InvariantHead', num_splits)
        self.num_splits = num_splits
        first = self.build_layer(layer or dict(type='LinearLayer', bias=False))
        self.split_layers = nn.ModuleList(copy.deepcopy(first) for _ in range(num_splits))
        self.mixed_layer = self.build_layer(dict(type='LinearLayer')) if with_mixed else None

    def check_setup(self, setup: Setup) -> None:
        super().check_setup(setup)
        setup.require_splits('model.head', self.num_splits)

    def split_parameters(self, name: str) -> Tensor:
        """Stack one parameter of all the splits' layers, as (m, ...)."""
        return torch.stack([layer.get_parameter(name) for layer in self.split_layers])

    def mean_layer(self, *arguments: Any) -> Tensor:
        """Call the layer whose parameters are the splits' mean."""
        first = self.split_layers[0]
        mean = {name: self.split_parameters(name).mean(0) for name, _ in first.named_parameters()}
        return functional_call(first, mean, arguments)

    def forward(self, feats: tuple[Tensor, ...]) -> Tensor:
        return self.mean_layer(feats[-1])

    def training_logits(self, features: Features, batch: Batch) -> dict[str, Tensor]:
        """Score each row with its own split's layer. A row of no split gets the mean of their logits."""
        # Every layer scores every row: that is cheap, and needs no shapes that depend on the data.
        logits = torch.stack([layer(features.causal) for layer in self.split_layers], 1)
        shares = (
            membership_of(batch.splits, self.num_splits)
            + (batch.splits == NO_SPLIT)[:, None] / self.num_splits
        )
        by_stream = {'causal': (logits * shares[..., None]).sum(1)}
        if self.mixed_layer is not None:
            by_stream['mixed'] = self.mixed_layer(features.mixed)
        return by_stream
