"""The base of wrappers that keep some of a data set's samples."""

from collections.abc import Sequence
from typing import Any

import torch


class Subset:
    """Some samples of any data set. Unlike upstream's ``get_subset``, it works on wrappers too."""

    def __init__(self, dataset: Any, indices: Sequence[int]) -> None:
        self.dataset = dataset
        self.indices = indices

    @property
    def metainfo(self) -> dict:
        return self.dataset.metainfo

    @property
    def CLASSES(self) -> Sequence[str] | None:
        return self.metainfo.get('classes')

    @property
    def serves_batches(self) -> bool:
        return getattr(self.dataset, 'serves_batches', False)

    def full_init(self) -> None:
        self.dataset.full_init()

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, index: int) -> Any:
        return self.dataset[self.indices[index]]

    def get_data_info(self, index: int) -> dict:
        return self.dataset.get_data_info(self.indices[index])

    def get_cat_ids(self, index: int) -> list[int]:
        return self.dataset.get_cat_ids(self.indices[index])

    def get_batch(self, indices: Sequence[int]) -> dict[str, torch.Tensor]:
        return self.dataset.get_batch([self.indices[index] for index in indices])
