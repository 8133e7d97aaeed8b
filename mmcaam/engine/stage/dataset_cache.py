"""A run's data sets, built and checked once, however many stages use them."""

import copy
from collections.abc import Iterable
from typing import Any

import numpy as np
from mmpretrain.registry import DATASETS

from mmcaam.datasets.inspection import check_images, columns, sources
from mmcaam.utils.errors import UserError


class DatasetCache:
    """Builds each distinct data set config once. A data set that is already built stands for itself.

    Args:
        decode_images: Whether to decode every image file that is used first, to find the corrupt ones.
    """

    def __init__(self, decode_images: bool) -> None:
        self.decode_images = decode_images
        self._built: dict[str, Any] = {}
        self._labels: dict[str, list[int]] = {}
        self._checked: set[str] = set()
        self._digests: dict[str, bytes] = {}

    def __getitem__(self, config: Any) -> Any:
        if not isinstance(config, dict):
            return config
        key = repr(config)
        if key not in self._built:
            self._built[key] = DATASETS.build(copy.deepcopy(config))
            if len(self._built[key]) == 0:
                raise UserError(f'The data set {config["type"]} has no samples. Check its paths and indices.')
        return self._built[key]

    def checked(self, config: dict) -> Any:
        """Return a data set that will be used whole."""
        if repr(config) not in self._checked:
            self.labels(config)
            self.check_files(columns(self[config], 'img_path')[0] if self.decode_images else ())
            self._checked.add(repr(config))
        return self[config]

    def check_files(self, paths: Iterable[str | None]) -> None:
        if self.decode_images:
            self._digests |= check_images([path for path in paths if path and path not in self._digests])

    def fingerprints(self, dataset: Any) -> list[str | bytes | None]:
        """Return what each image shares with its exact copies. Of a file that was not decoded, its path."""
        return [self._digests.get(own, own) if isinstance(own, str) else own for own in sources(dataset)]

    def labels(self, config: dict) -> list[int]:
        if repr(config) not in self._labels:
            labels = columns(self[config], 'gt_label')[0]
            for row, label in enumerate(labels):
                if not isinstance(label, int):
                    _require_one_class(label, f'Sample {row} of {type(self[config]).__name__}')
            self._labels[repr(config)] = list(map(int, labels))
        return self._labels[repr(config)]

    def class_names(self, config: dict) -> list[str]:
        return list(map(str, self[config].metainfo.get('classes') or range(max(self.labels(config)) + 1)))


def _require_one_class(label: Any, sample: str) -> None:
    if label is None:
        raise UserError(
            f"{sample} has no gt_label. Give every image its class's number, and with_label=True."
        )
    if np.ndim(label):
        raise UserError(
            f'{sample} has the labels {label}: these are multi-label annotations.\n'
            "mmcaam's methods need one class for each image. Give gt_label as one number."
        )
