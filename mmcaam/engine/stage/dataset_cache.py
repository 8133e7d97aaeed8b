"""A run's data sets, built and checked once, however many stages use them."""

import copy
from collections.abc import Iterable
from typing import Any

from mmpretrain.registry import DATASETS

from mmcaam.datasets.inspection import check_images, columns
from mmcaam.utils.errors import UserError


class DatasetCache:
    """Builds each distinct data set config once.

    Args:
        decode_images: Whether to decode every image file that is used first, to find the corrupt ones.
    """

    def __init__(self, decode_images: bool) -> None:
        self.decode_images = decode_images
        self._built: dict[str, Any] = {}
        self._labels: dict[str, list[int]] = {}
        self._checked: set[str] = set()
        self._checked_files: set[str] = set()

    def __getitem__(self, config: dict) -> Any:
        key = repr(config)
        if key not in self._built:
            self._built[key] = DATASETS.build(copy.deepcopy(config))
            if len(self._built[key]) == 0:
                raise UserError(f'The data set {config["type"]} has no samples. Check its paths and indices.')
        return self._built[key]

    def checked(self, config: dict) -> Any:
        """Return a data set that will be used whole."""
        if self.decode_images and repr(config) not in self._checked:
            self.check_files(columns(self[config], 'img_path')[0])
            self._checked.add(repr(config))
        return self[config]

    def check_files(self, paths: Iterable[str | None]) -> None:
        if self.decode_images:
            new = {path for path in paths if path} - self._checked_files
            check_images(list(new))
            self._checked_files |= new

    def labels(self, config: dict) -> list[int]:
        if repr(config) not in self._labels:
            self._labels[repr(config)] = list(map(int, columns(self[config], 'gt_label')[0]))
        return self._labels[repr(config)]

    def class_names(self, config: dict) -> list[str]:
        return list(map(str, self[config].metainfo.get('classes') or range(max(self.labels(config)) + 1)))
