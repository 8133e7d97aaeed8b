"""One look at every image file, to find those that cannot be read and those that are copies."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from mmcaam.utils.errors import UserError
from mmcaam.utils.progress import with_progress

from .images import read_image, reading_pool

THUMBNAIL_EDGE = 8
# Saving an image again, or at another size, moves no value of its thumbnail further than this.
COPY_TOLERANCE = 4


class Survey(NamedTuple):
    """What was found of each file.

    Attributes:
        faults: Why a file cannot be read.
        identities: For each other file, a hash of its thumbnail, which its copies share.
    """

    faults: dict[Path, str]
    identities: dict[Path, int]


def survey_images(paths: Sequence[Path]) -> Survey:
    paths = list(dict.fromkeys(paths))
    with reading_pool() as pool:
        looks = list(with_progress(pool.map(_thumbnail, paths), 'Checking images', len(paths)))
    by_path = dict(zip(paths, looks, strict=True))
    thumbnails = {path: look for path, look in by_path.items() if not isinstance(look, str)}
    identities = _identities(np.stack(list(thumbnails.values()))) if thumbnails else []
    faults = {path: look for path, look in by_path.items() if isinstance(look, str)}
    return Survey(faults, dict(zip(thumbnails, identities, strict=True)))


def _thumbnail(path: Path) -> np.ndarray | str:
    try:
        image = Image.fromarray(read_image(path, min_edge=32 * THUMBNAIL_EDGE))
    except UserError as error:
        return str(error)
    return np.asarray(image.resize((THUMBNAIL_EDGE,) * 2, Image.Resampling.BILINEAR)).ravel()


def _identities(thumbnails: np.ndarray) -> list[int]:
    """Give each thumbnail the hash of the nearest earlier one within the tolerance, or else its own.

    Copies of copies do not count, or the frames of a slow film would all become one image.
    """
    from scipy.spatial import KDTree  # Slow to import, and only needed here.

    distinct, positions = np.unique(thumbnails, axis=0, return_inverse=True)
    close = KDTree(distinct).query(distinct, k=8, p=np.inf, distance_upper_bound=COPY_TOLERANCE + 0.5)[1]
    originals = list(range(len(distinct)))
    for row, rivals in enumerate(close.tolist()):
        originals[row] = next((rival for rival in rivals if rival < row and originals[rival] == rival), row)
    digests = [hashlib.blake2b(row.tobytes(), digest_size=7).digest() for row in distinct]
    return [int.from_bytes(digests[originals[position]]) for position in positions]
