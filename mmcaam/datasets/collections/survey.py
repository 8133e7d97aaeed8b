"""One look at every image file, to find those that cannot be read and those that are copies."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mmcaam.utils.errors import UserError
from mmcaam.utils.progress import with_progress

from ..images import reading_pool
from .copies import THUMBNAIL_SIZE, Look, look_at, original_digests

# A pool keeps a future for each file that it is given, and finishes them all after Ctrl-C.
FILES_AT_ONCE = 256


class Survey(NamedTuple):
    """What was found of each file.

    Attributes:
        faults: Why a file cannot be read.
        identities: For each other file, a hash of pixels, which its copies share.
    """

    faults: dict[Path, str]
    identities: dict[Path, int]


def survey_images(paths: Sequence[Path]) -> Survey:
    paths = list(dict.fromkeys(paths))
    faults: dict[Path, str] = {}
    digests: dict[Path, int] = {}
    files: dict[int, Path] = {}
    thumbnails = np.empty((len(paths), THUMBNAIL_SIZE), np.uint8)
    for path, look in zip(paths, with_progress(_looks(paths), 'Checking images', len(paths)), strict=True):
        if isinstance(look, str):
            faults[path] = look
            continue
        digests[path] = look.digest
        if look.digest not in files:
            thumbnails[len(files)] = look.thumbnail
            files[look.digest] = path
    originals = original_digests(files, thumbnails[: len(files)])
    return Survey(faults, {path: originals.get(digest, digest) for path, digest in digests.items()})


def _looks(paths: Sequence[Path]) -> Iterator[Look | str]:
    with reading_pool() as pool:
        for start in range(0, len(paths), FILES_AT_ONCE):
            yield from pool.map(_look_or_fault, paths[start : start + FILES_AT_ONCE])


def _look_or_fault(path: Path) -> Look | str:
    try:
        return look_at(path)
    except UserError as error:
        return str(error)
