"""One look at every image file, to find those that cannot be read and those that are copies."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from mmcaam.utils.errors import UserError
from mmcaam.utils.progress import with_progress

from ..images import read_image, reading_pool

THUMBNAIL_EDGE = 8
# Saving an image again, or at another size, moves no value of its thumbnail further than this.
COPY_TOLERANCE = 4
# So many images that look alike are no copies, but from a fixed camera, say. Only equal pixels count then.
CROWD = 8


class Survey(NamedTuple):
    """What was found of each file.

    Attributes:
        faults: Why a file cannot be read.
        identities: For each other file, a hash of pixels, which its copies share.
    """

    faults: dict[Path, str]
    identities: dict[Path, int]


class _Look(NamedTuple):
    digest: int
    thumbnail: np.ndarray


def survey_images(paths: Sequence[Path]) -> Survey:
    paths = list(dict.fromkeys(paths))
    with reading_pool() as pool:
        results = dict(
            zip(paths, with_progress(pool.map(_look, paths), 'Checking images', len(paths)), strict=True)
        )
    looks = {path: look for path, look in results.items() if isinstance(look, _Look)}
    originals = _originals(dict(looks.values())) if looks else {}
    faults = {path: fault for path, fault in results.items() if isinstance(fault, str)}
    return Survey(faults, {path: originals[look.digest] for path, look in looks.items()})


def _look(path: Path) -> _Look | str:
    try:
        pixels = read_image(path, min_edge=32 * THUMBNAIL_EDGE)
    except UserError as error:
        return str(error)
    thumbnail = Image.fromarray(pixels).resize((THUMBNAIL_EDGE,) * 2, Image.Resampling.BILINEAR)
    # Seven bytes fit a signed 64-bit tensor.
    return _Look(int.from_bytes(hashlib.sha256(pixels.data).digest()[:7]), np.asarray(thumbnail).ravel())


def _originals(thumbnails: dict[int, np.ndarray]) -> dict[int, int]:
    """Map each digest to that of the nearest earlier image within the tolerance, or else to itself.

    Copies of copies do not count, or the frames of a slow film would all become one image.
    """
    from scipy.spatial import KDTree  # Slow to import, and only needed here.

    digests = sorted(thumbnails)
    stacked = np.stack([thumbnails[digest] for digest in digests])
    distinct, firsts, positions, counts = np.unique(stacked, True, True, True, axis=0)
    close = KDTree(distinct).query(distinct, k=CROWD, p=np.inf, distance_upper_bound=COPY_TOLERANCE + 0.5)[1]
    # The tree marks a missing neighbour with the index past the end.
    is_crowded = np.append(counts, 0)[close].sum(1) >= CROWD
    origins = list(range(len(distinct)))
    for row, rivals in enumerate(close.tolist()):
        origins[row] = next((rival for rival in rivals if rival < row and origins[rival] == rival), row)
    return {
        digest: digest if is_crowded[position] else digests[firsts[origins[position]]]
        for digest, position in zip(digests, positions, strict=True)
    }
