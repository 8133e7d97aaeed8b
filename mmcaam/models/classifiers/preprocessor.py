import copy
from collections.abc import Sequence
from dataclasses import replace

import torch
from mmpretrain.models import ClsDataPreprocessor
from mmpretrain.models.utils import RandomBatchAugment
from mmpretrain.registry import MODELS
from torch import Tensor, nn

from mmcaam.structures import NO_SPLIT, Batch
from mmcaam.utils.errors import UserError


@MODELS.register_module()
class BatchPreprocessor(ClsDataPreprocessor):
    """Upstream's preprocessor, which in training augments whole batches and returns a :class:`Batch`.

    Args:
        mean, std, to_rgb, num_classes: As upstream.
        augments: Modules from images (N, 3, H, W) to images. They run in training, on the model's
            device, on values from 0 to 255.
        batch_augments: Upstream's ``Mixup``, ``CutMix`` or ``ResizeMix``, as in
            ``dict(augments=[dict(type='Mixup', alpha=1.0)])``. They mix within each split.

    Attributes:
        sorts_by_split: Whether a training batch's rows are put in the order of their splits.
    """

    memory_format = torch.channels_last
    sorts_by_split = False

    def __init__(
        self,
        mean: Sequence[float] | None = None,
        std: Sequence[float] | None = None,
        to_rgb: bool = False,
        num_classes: int | None = None,
        augments: Sequence[dict] = (),
        batch_augments: dict | None = None,
    ) -> None:
        super().__init__(mean=mean, std=std, to_rgb=to_rgb, num_classes=num_classes)
        self._non_blocking = True
        self.augments = nn.Sequential(*map(MODELS.build, augments))
        # It appends to the `probs` that it is given.
        self.mix = RandomBatchAugment(**copy.deepcopy(batch_augments)) if batch_augments else None

    def forward(self, data: dict, training: bool = False) -> dict:
        if training:
            if 'indices' not in data:
                raise UserError(
                    "CausalClassifier trains only with runner_type='mmpretrain.StagedRunner'. Set it."
                )
            images, batch = self._on_device(data)
            images = self.augments(images.float())
            if self.mix:
                batch = replace(batch, mixing=self._mix_in_place(images, batch.splits))
            result: dict = {'inputs': self._normalized(images), 'data_samples': batch}
        else:
            result = super().forward(data)
        return result | {'inputs': result['inputs'].contiguous(memory_format=self.memory_format)}

    def _normalized(self, images: Tensor) -> Tensor:
        """As upstream, which takes seven times as long to spread three values over channels-last pixels."""
        if self.to_rgb and images.shape[1] == 3:
            images = images.flip(1)
        if not self._enable_normalize:
            return images
        zeros = torch.zeros_like(images[:1])
        mean, std = zeros + self.mean, zeros + self.std
        return (images - mean).div_(std)

    def _mix_in_place(self, images: Tensor, splits: Tensor) -> Tensor:
        """Upstream hides its permutation, but labelled by their row, the mixed images reveal it."""
        assert self.mix is not None
        mixing = torch.eye(len(images), device=images.device)
        for split in splits.unique():
            rows = (splits == split).nonzero()[:, 0]
            images[rows], mixing[rows] = self.mix(images[rows], mixing[rows])
        return mixing

    def _on_device(self, data: dict) -> tuple[Tensor, Batch]:
        labels = data['labels'] if 'labels' in data else torch.cat([s.gt_label for s in data['data_samples']])
        columns = self.cast_data([data['inputs'], labels, data['indices'], data['splits']])
        sizes: tuple[int, ...] = ()
        if self.sorts_by_split:
            # The loader's copy of the splits is on the host, so this does not wait for a GPU.
            order, sizes = _runs_of(data['splits'])
            order = self.cast_data(order)
            columns = [column[order] for column in columns]
        images, labels, indices, splits = columns
        return images, Batch(labels, indices, splits, sizes=sizes)


def _runs_of(splits: Tensor) -> tuple[Tensor, tuple[int, ...]]:
    """Return the order that sorts rows by split, with the uniform ones last, and each run's length."""
    ranks = torch.where(splits == NO_SPLIT, splits.max() + 1, splits)
    sizes = tuple(ranks.unique(return_counts=True)[1].tolist())
    # An epoch's last batch may hold a single image of a split, which has no statistics.
    return ranks.argsort(stable=True), sizes if min(sizes) > 1 else (len(splits),)
