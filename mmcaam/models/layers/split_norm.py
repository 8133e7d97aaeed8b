"""Batch norm that treats each split of a batch as a batch of its own, as CaaM's authors' code does."""

import torch
from mmengine.registry import MODELS
from torch import Tensor, nn


# mmcv looks for norms in mmengine's registry, unless a run has set a scope.
@MODELS.register_module('SplitBN')
class SplitBatchNorm(nn.BatchNorm2d):
    """Use it as a backbone's ``norm_cfg=dict(type='SplitBN')``. Its weights are those of ``BatchNorm2d``.

    In training, each split's rows are normalised by their own statistics, and so are the uniform rows. They
    update the running statistics in that order. So one pass gives what a pass for each of them would.

    Attributes:
        sizes: The lengths of the batch's runs of rows. ``CausalClassifier`` sets them before each iteration.
    """

    sizes: tuple[int, ...] = ()

    def forward(self, maps: Tensor) -> Tensor:
        return self.in_turn(maps)[0]

    def in_turn(self, *streams: Tensor) -> list[Tensor]:
        """Normalise streams (N, C, H, W) that share this layer: all of one split, then all of the next."""
        normalise = super().forward
        # A loss term may run the backbone on images of its own.
        if not self.training or len(self.sizes) < 2 or sum(self.sizes) != len(streams[0]):
            return [normalise(maps) for maps in streams]
        by_split = zip(*(maps.split(self.sizes) for maps in streams), strict=True)
        results = [[normalise(rows) for rows in own] for own in by_split]
        return [torch.cat(stream) for stream in zip(*results, strict=True)]
