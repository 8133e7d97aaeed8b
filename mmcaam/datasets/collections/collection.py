"""Labelled images as people keep them: a folder for each class, or a list."""

from pathlib import Path

from mmcaam.utils.errors import UserError, bullet_list

from .folders import FolderReader
from .groups import group_in_path
from .lists import LIST_SUFFIXES, list_entries
from .picture import Picture, class_key, class_names
from .reading import Reading
from .splits import SPLITS

__all__ = ['Collection', 'Picture', 'class_key', 'class_names', 'read_collection']

MAX_IMAGES = 500_000


class Collection(dict[str, list[Picture]]):
    """The pictures of ``train``, ``val`` and ``test``. Without such parts, all are in ``train``.

    Attributes:
        passed_over: A line for each file, folder or row that might be taken for data, with the reason.
    """

    def __init__(self) -> None:
        super().__init__({split: [] for split in SPLITS.values()})
        self.passed_over: list[str] = []


def read_collection(source: Path, reading: Reading | None = None, out: Path | None = None) -> Collection:
    """Read a folder or a list. ``out`` is the command's own folder, which may lie inside the data."""
    reading, collection = reading or Reading(), Collection()
    if source.is_dir():
        entries = FolderReader(source, collection.passed_over, out).entries()
    elif not source.exists():
        raise UserError(f'There is no folder or file {source}. Check its path.')
    elif source.suffix.lower() in LIST_SUFFIXES:
        entries = list_entries(source, reading, collection.passed_over)
    else:
        raise UserError(f'{source} is neither a folder nor a CSV list. Unpack it, or save it as CSV.')
    for count, (split, name, picture) in enumerate(entries, 1):
        if count > MAX_IMAGES:
            raise UserError(f'{source} has over {MAX_IMAGES:,} images. Use fewer, or train from a config.')
        if reading.group_by:
            picture = picture._replace(group=group_in_path(name, picture.label, reading.group_by))
        collection[split].append(picture)
    if not any(collection.values()):
        reasons = f'{bullet_list(collection.passed_over)}\n' if collection.passed_over else ''
        raise UserError(
            f'{source} holds no labelled images.\n{reasons}Give a folder with a folder of images for each '
            'class, as in cat/1.jpg and dog/2.jpg, or a CSV list with the columns path and label.'
        )
    return collection
