"""The base of data sets whose images all fit in memory."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from mmpretrain.datasets import BaseDataset


class ArrayDataset(BaseDataset):
    """Same-sized RGB images in one array.

    With a ``pipeline``, it works as any upstream data set. Without one, it hands training whole batches,
    which is several times faster, and augmentation is the data preprocessor's job.

    Args:
        images: (n, h, w, 3) uint8.
        fields: One array (n, ...) for each key of a sample, ``gt_label`` among them.
        classes: The class names.
        pipeline: Transforms of single samples.
        indices: Keep only these samples, or only this many, as upstream.
        test_mode: As upstream.
    """

    def __init__(
        self,
        images: np.ndarray,
        fields: dict[str, np.ndarray],
        classes: Sequence[str],
        pipeline: Sequence = (),
        indices: int | Sequence[int] | None = None,
        test_mode: bool = False,
    ) -> None:
        self.images = images
        self.fields = fields
        super().__init__(
            ann_file='',
            classes=tuple(classes),
            pipeline=pipeline,
            indices=indices,
            test_mode=test_mode,
            serialize_data=False,
        )

    def load_data_list(self) -> list[dict[str, Any]]:
        columns = {'row': range(len(self.images))} | {
            key: array.tolist() if array.ndim == 1 else list(array) for key, array in self.fields.items()
        }
        return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]

    def prepare_data(self, idx: int) -> Any:
        info = self.get_data_info(idx)
        return self.pipeline(info | {'img': self.images[info['row']].copy()})

    @property
    def serves_batches(self) -> bool:
        return not self.pipeline.transforms

    def get_batch(self, indices: Sequence[int]) -> dict[str, torch.Tensor]:
        """Return ``inputs`` (n, 3, h, w) and ``labels`` (n,), untransformed."""
        rows = [self.data_list[index]['row'] for index in indices]
        return {
            'inputs': torch.from_numpy(self.images[rows]).permute(0, 3, 1, 2),
            'labels': torch.from_numpy(self.fields['gt_label'][rows]).long(),
        }
