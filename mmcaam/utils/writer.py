"""The one way in which outputs are written: it replaces a file only if that is still as mmcaam wrote it."""

import hashlib
import itertools
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .files import explain_full_disk

# In each folder, a line for each output: a hash of its name and content. It moves with the folder.
LEDGER = '.mmcaam-outputs'


def is_replaceable(path: Path) -> bool:
    """Whether writing there loses nothing that a person has changed, or that another program wrote."""
    if not os.path.lexists(path):
        return True
    if path.is_symlink() or not path.is_file() or not os.access(path, os.R_OK):
        return False
    ledger = path.with_name(LEDGER)
    return not path.stat().st_size or (ledger.is_file() and _entry(path.name, path) in ledger.read_bytes())


def write_output(path: Path, content: bytes) -> Path:
    """Write a file whole or not at all, and return where: see :func:`commit`."""
    with _partial(path) as partial:
        partial.write_bytes(content)
        return commit(partial, path)


@contextmanager
def output_path(path: Path) -> Iterator[Path]:
    """Yield a temporary path for a library to write to, and commit that."""
    with _partial(path) as partial:
        yield partial
        commit(partial, path)


def commit(partial: Path, path: Path) -> Path:
    """Move a finished file to ``path``, or if that is not replaceable to a numbered name, and return it."""
    with partial.open('rb+') as file:
        os.fsync(file.fileno())
    numbered = (path.with_stem(f'{path.stem}_{number}') for number in itertools.count(2))
    target = next(filter(is_replaceable, itertools.chain([path], numbered)))
    # The entry comes first, so that no kill leaves an output without one.
    with target.with_name(LEDGER).open('ab') as ledger:
        ledger.write(_entry(target.name, partial))
    partial.replace(target)
    if target != path:
        print(f'{path} is not as mmcaam wrote it, so it stays. The new one is {target}.', file=sys.stderr)
    return target


@contextmanager
def _partial(path: Path) -> Iterator[Path]:
    partial = path.with_name(f'.{path.name}.partial')
    with explain_full_disk(path.parent):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
        finally:
            partial.unlink(missing_ok=True)


def _entry(name: str, content: Path) -> bytes:
    with content.open('rb') as file:
        digest = hashlib.file_digest(file, lambda: hashlib.sha256(os.fsencode(name) + b'\0'))
    return f'{digest.hexdigest()}\n'.encode()
