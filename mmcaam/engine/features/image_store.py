"""Values that a network has computed, kept on disk by the pixels that gave them."""

import hashlib
import os
import shutil
import sqlite3
import sys
from collections.abc import Iterable, Sequence
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
from platformdirs import user_cache_path
from torch import Tensor
from torch.nn import functional

# Bytes that are left free on the disk, for the model.
RESERVE = 2**31
# The sums that stand for an image on a GPU.
SUMS = 64


def cache_folder() -> Path:
    return Path(os.environ.get('MMCAAM_CACHE') or user_cache_path('mmcaam'))


def summarised(images: Tensor) -> Tensor:
    """Return whole numbers (N, SUMS) that any change of an image's bits changes, but for a rare chance.

    Each is a sum of a part of the bits, times random factors, modulo 2 ** 64. So it is exact in any order.
    """
    bits = images.float().permute(0, 2, 3, 1).flatten(1).view(torch.int32)
    bits = functional.pad(bits, (0, -bits.shape[1] % SUMS))
    return (bits * _factors(bits.shape[1], bits.device)).unflatten(1, (SUMS, -1)).sum(2)


@lru_cache(2)
def _factors(count: int, device: torch.device) -> Tensor:
    random_bytes = bytearray(hashlib.shake_128().digest(8 * count))
    return (torch.frombuffer(random_bytes, dtype=torch.int64) | 1).to(device)


class ImageStore:
    """An entry's key is a hash of the network and of the pixels.

    So a moved or renamed image is found, and a changed one is not. A broken store is passed over.

    Args:
        description, weights: All else that the values depend on.
    """

    def __init__(self, file: Path, description: Any, weights: Iterable[Tensor]) -> None:
        self.file = file
        self.is_usable = True
        self.network = hashlib.sha256(repr(description).encode())
        for tensor in weights:
            self.network.update(tensor.cpu().numpy().tobytes())

    def keys(self, images: Tensor) -> list[bytes]:
        # Copying a GPU's images back to hash them would take longer than most networks do.
        rows = (images if images.is_cpu else summarised(images)).detach().cpu()
        shape = tuple(images.shape[1:])
        suffix = repr(shape).encode() if shape[1] != shape[2] or not images.is_cpu else b''
        return [self._key(row, suffix) for row in rows]

    def read(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        """Return the entries that it has."""
        return dict(self._run('SELECT key, streams FROM features WHERE key = ?', [(key,) for key in keys]))

    def write(self, entries: dict[bytes, bytes]) -> None:
        """Add entries that ``read`` has not found, while the disk has room."""
        self._run('INSERT OR REPLACE INTO features VALUES (?, ?)', entries.items(), needs_room=True)

    def _key(self, values: Tensor, suffix: bytes) -> bytes:
        digest = self.network.copy()
        digest.update(values.contiguous().numpy().data)
        digest.update(suffix)
        return digest.digest()

    def _run(
        self, statement: str, rows: Iterable[tuple], needs_room: bool = False
    ) -> list[tuple[bytes, bytes]]:
        if not self.is_usable:
            return []
        try:
            self.file.parent.mkdir(parents=True, exist_ok=True)
            if needs_room and shutil.disk_usage(self.file.parent).free <= RESERVE:
                return []
            with closing(sqlite3.connect(self.file, timeout=60)) as database, database:
                # Entries are large. This holds only for a new file.
                database.execute('PRAGMA page_size = 32768')
                database.execute('CREATE TABLE IF NOT EXISTS features (key BLOB PRIMARY KEY, streams BLOB)')
                return [found for row in rows for found in database.execute(statement, row)]
        except (OSError, sqlite3.Error) as error:
            self.is_usable = False
            print(
                f'The feature cache {self.file} cannot be used ({error}), so this run does without it.\n'
                'For faster runs, delete it, free some space, or set $MMCAAM_CACHE to another folder.',
                file=sys.stderr,
            )
            return []
