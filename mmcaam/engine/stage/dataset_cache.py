"""A run's data sets, built and checked once, however many stages use them."""

import copy
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from mmpretrain.registry import DATASETS

from mmcaam.datasets.inspection import check_images, columns, sources
from mmcaam.datasets.views.relabelled import class_numbers, match_classes
from mmcaam.utils.errors import UserError


class DatasetCache:
    """Builds each distinct data set config once. A data set that is already built stands for itself.

    Args:
        decode_images: Whether to decode every image file that is used first, to find the corrupt ones.
        by_position: Whether data sets that share no class name list the same classes in the same order.
    """

    def __init__(self, decode_images: bool, by_position: bool = False) -> None:
        self.by_position = by_position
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
            self._check_joined(_joined_parts(config))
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

    def places(self, config: dict, wanted: Sequence[str]) -> list[int | None]:
        """Return where each of a data set's classes is among the ``wanted``, or None if it is not."""
        names = self.class_names(config)
        if self[config].metainfo.get('classes'):
            places = match_classes(names, wanted)
            if places:
                _refuse_near_misses(names, wanted, places)
        elif (numbers := class_numbers(wanted)) and numbers != list(range(len(wanted))):
            # Bare labels beside numbered folders, which sort as text.
            if set(self.labels(config)) <= set(numbers):
                return [numbers.index(label) if label in numbers else None for label in range(len(names))]
            places = list(range(len(names))) if numbers == sorted(numbers) else None
        else:
            places = list(range(len(names)))
        if places is None and not self.by_position:
            raise UserError(
                f'The classes of {type(self[config]).__name__} ({_some(names)}) cannot be matched to '
                f"the training set's ({_some(wanted)}).\nName them alike, or if they are the same classes in "
                'the same order, set classes_by_position=True.'
            )
        return places or list(range(len(names)))

    def _check_joined(self, parts: Sequence[dict]) -> None:
        """Upstream's ``ConcatDataset`` keeps each part's labels, and the first part's names for them."""
        own = DatasetCache(decode_images=False, by_position=self.by_position)
        named = [part for part in parts if own[part].metainfo.get('classes')]
        for part in parts if named else ():
            first, names = own.class_names(named[0]), own.class_names(part)
            is_apart = part in named and not self.by_position and match_classes(names, first) is None
            if is_apart or own.places(part, first) != list(range(len(names))):
                raise UserError(
                    f'The parts of a ConcatDataset have different classes, {len({*first, *names})} between '
                    f'them: {_some(first)}; and {_some(names)}.\nTheir labels would be mixed up. Give '
                    'each part the same classes in the same order. A class folder may be empty.'
                )


def _refuse_near_misses(names: Sequence[str], wanted: Sequence[str], places: list[int | None]) -> None:
    """A class that is only spelt otherwise would be left out of the figures."""

    def stem(name: str) -> str:
        return ''.join(filter(str.isalnum, name.casefold())).removesuffix('s')

    taken = set(places)
    free = {stem(name): name for place, name in enumerate(wanted) if place not in taken}
    for name, place in zip(names, places, strict=True):
        if place is None and stem(name) in free:
            raise UserError(
                f"One data set has the class '{name}', and another '{free[stem(name)]}'. Name them alike, "
                'or further apart if they differ.'
            )


def _joined_parts(config: Any) -> Sequence[dict]:
    """Return the parts of the outermost ``ConcatDataset`` inside any wrappers."""
    return config.get('datasets') or _joined_parts(config.get('dataset')) if isinstance(config, dict) else ()


def _some(names: Sequence[str]) -> str:
    return ', '.join(names[:4]) + ', …' * (len(names) > 4)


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
