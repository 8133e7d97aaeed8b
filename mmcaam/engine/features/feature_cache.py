"""A frozen network's features, kept on disk between runs."""

import hashlib
import os
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

import torch
from platformdirs import user_cache_path
from torch import Tensor

from mmcaam.models.encoding import extract_streams
from mmcaam.structures import Features
from mmcaam.structures.model_file import plain_config

# Raise it when the same weights and config come to give other features.
VERSION = 1


class FeatureCache:
    """Stands in for ``extract_streams``. An entry's key is a hash of the network and of the pixels.

    So a moved or renamed image is found, and a changed one is not. A broken cache is passed over.
    """

    def __init__(self, model: Any, model_cfg: dict) -> None:
        self.file = Path(os.environ.get('MMCAAM_CACHE') or user_cache_path('mmcaam'), 'features.sqlite')
        self.is_usable = True
        parts = plain_config([model_cfg['backbone'], model_cfg.get('neck')])
        self.network = hashlib.sha256(repr([VERSION, parts]).encode())
        for name, tensor in model.state_dict().items():
            if name.startswith(('backbone.', 'neck.')):
                self.network.update(tensor.cpu().numpy().tobytes())

    def __call__(self, model: Any, inputs: Tensor) -> Features:
        if not self.is_usable:
            return extract_streams(model, inputs)
        keys = [self._key(image) for image in inputs.cpu()]
        try:
            self.file.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.file, timeout=60)) as database:
                rows = self._rows(database, keys, model, inputs)
        except (OSError, sqlite3.Error) as error:
            self.is_usable = False
            print(
                f'The feature cache {self.file} cannot be used ({error}), so this run does without it.\n'
                'For faster runs, delete it, free some space, or set $MMCAAM_CACHE to another folder.',
                file=sys.stderr,
            )
            return extract_streams(model, inputs)
        values = torch.frombuffer(bytearray(b''.join(rows)), dtype=torch.float32).to(inputs.device)
        return Features(*values.view(len(keys), 3, -1).unbind(1))

    def _key(self, image: Tensor) -> bytes:
        digest = self.network.copy()
        digest.update(image.numpy().tobytes())
        if image.shape[1] != image.shape[2]:
            digest.update(repr(tuple(image.shape)).encode())
        return digest.digest()

    @staticmethod
    def _rows(database: sqlite3.Connection, keys: list[bytes], model: Any, inputs: Tensor) -> list[bytes]:
        database.execute('CREATE TABLE IF NOT EXISTS features (key BLOB PRIMARY KEY, streams BLOB)')
        query = f'SELECT key, streams FROM features WHERE key IN ({",".join("?" * len(keys))})'
        found = dict(database.execute(query, keys))
        if missing := [row for row, key in enumerate(keys) if key not in found]:
            streams = torch.stack([*vars(extract_streams(model, inputs[missing])).values()], 1).float().cpu()
            new = {keys[row]: values.numpy().tobytes() for row, values in zip(missing, streams, strict=True)}
            with database:
                database.executemany('INSERT OR REPLACE INTO features VALUES (?, ?)', new.items())
            found |= new
        return [found[key] for key in keys]
