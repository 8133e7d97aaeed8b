from collections.abc import Sequence

import torch
from mmpretrain.models import ClsDataPreprocessor
from mmpretrain.registry import MODELS
from torch import nn

from mmcaam.structures import Batch


@MODELS.register_module()
class BatchPreprocessor(ClsDataPreprocessor):
    """Upstream's preprocessor, which in training augments whole batches and returns a :class:`Batch`.

    Args:
        mean, std, to_rgb, num_classes: As upstream.
        augments: Modules from images (N, 3, H, W) to images. They run in training, on the model's
            device, on values from 0 to 255.
    """

    def __init__(
        self,
        mean: Sequence[float] | None = None,
        std: Sequence[float] | None = None,
        to_rgb: bool = False,
        num_classes: int | None = None,
        augments: Sequence[dict] = (),
    ) -> None:
        super().__init__(mean=mean, std=std, to_rgb=to_rgb, num_classes=num_classes)
        self.augments = nn.Sequential(*map(MODELS.build, augments))

    def forward(self, data: dict, training: bool = False) -> dict:
        if training:
            images = self.augments(data['inputs'].to(self.device).float())
            result = super().forward({'inputs': images}) | {'data_samples': self._batch(data)}
        else:
            result = super().forward(data)
        return result | {'inputs': result['inputs'].contiguous(memory_format=torch.channels_last)}

    def _batch(self, data: dict) -> Batch:
        labels = data['labels'] if 'labels' in data else torch.cat([s.gt_label for s in data['data_samples']])
        return Batch(*self.cast_data([labels, data['indices'], data['splits']]))
