"""Only one run at a time may write to a directory."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from .errors import UserError
from .files import explain_full_disk

LOCK_FILE = '.mmcaam-lock'


@contextmanager
def occupying(directory: Path, flag: str = '--work-dir') -> Iterator[None]:
    """Refuse a directory in which another run is at work, and keep others out of it meanwhile.

    A thread may nest this. The lock ends with its process, so a kill leaves none behind. A directory that
    is made for it, and gets nothing else, is removed again.
    """
    directory = directory.resolve()
    made = [path for path in (directory, *directory.parents) if not path.exists()]
    lock = FileLock(directory / LOCK_FILE, timeout=0, is_singleton=True)
    try:
        with explain_full_disk(directory):
            directory.mkdir(parents=True, exist_ok=True)
            lock.acquire()
    except Timeout as error:
        raise UserError(
            f'Another run is at work in {directory}. Wait for it or stop it, or give another {flag}.'
        ) from error
    except (FileExistsError, NotADirectoryError) as error:
        raise UserError(f'{directory} is a file, or lies in one. Give a folder as {flag}.') from error
    try:
        yield
    finally:
        if made and [path.name for path in directory.glob('*')] == [LOCK_FILE]:
            # Another run may have come to use a parent.
            with suppress(OSError):
                (directory / LOCK_FILE).unlink()
                for path in made:
                    path.rmdir()
        lock.release()
