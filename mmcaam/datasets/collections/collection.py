"""Labelled images as people keep them: a folder for each class, or a list."""

import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from mmcaam.utils.errors import UserError

from ..paths import visible_entries
from ..readers.image_folder import images_below
from .table import read_table

SPLITS = {
    **dict.fromkeys(('train', 'training'), 'train'),
    **dict.fromkeys(('val', 'valid', 'validation'), 'val'),
    **dict.fromkeys(('test', 'testing'), 'test'),
}
LIST_SUFFIXES = ('.csv', '.tsv', '.txt')
OTHER_HEADINGS = {
    'path': ('file', 'filename', 'file_name', 'filepath', 'file_path', 'image', 'image_path', 'img_path'),
    'label': ('class', 'class_name', 'category'),
}
MAX_IMAGES = 500_000


class Picture(NamedTuple):
    path: Path
    label: str
    context: str = ''


def class_key(name: str) -> str:
    """Return what two names of one class share. macOS stores accents apart from their letters."""
    return unicodedata.normalize('NFC', ' '.join(name.split()).casefold())


def class_names(pictures: Iterable[Picture], known: Iterable[str] = ()) -> dict[str, str]:
    """Return names by their key: the known ones, and then the others in order, as first spelt."""
    names = {class_key(name): name for name in known}
    found: dict[str, str] = {}
    for picture in pictures:
        found.setdefault(class_key(picture.label), unicodedata.normalize('NFC', picture.label.strip()))
    return names | {key: found[key] for key in sorted(found.keys() - names.keys())}


def read_collection(source: Path) -> dict[str, list[Picture]]:
    """Return the pictures of ``train``, ``val`` and ``test``. Without such parts, all are in ``train``."""
    if source.is_dir():
        rows = _folder_rows(source)
    elif not source.exists():
        raise UserError(f'There is no folder or file {source}. Check its path.')
    elif source.suffix.lower() in LIST_SUFFIXES:
        rows = _list_rows(source)
    else:
        raise UserError(f'{source} is neither a folder nor a CSV list. Unpack it, or save it as CSV.')
    parts: dict[str, list[Picture]] = {split: [] for split in SPLITS.values()}
    for count, (split, picture) in enumerate(rows, 1):
        if count > MAX_IMAGES:
            raise UserError(f'{source} has over {MAX_IMAGES:,} images. Use fewer, or train from a config.')
        parts[split].append(picture)
    if not any(parts.values()):
        raise UserError(
            f'{source} holds no labelled images.\nGive a folder with a folder of images for each class, '
            'as in cat/1.jpg and dog/2.jpg, or a CSV list with the columns path and label.'
        )
    return parts


def _folder_rows(root: Path) -> Iterable[tuple[str, Picture]]:
    folders = [path for path in visible_entries(root) if path.is_dir()]
    others = [folder for folder in folders if folder.name.lower() not in SPLITS]
    # `train` may be a class, beside `bus` and `car`. A split is told by holding no image itself.
    splits = [folder for folder in folders if folder not in others and _holds_only_folders(folder)]
    if splits and (stray := [folder for folder in folders if folder not in splits and _has_images(folder)]):
        raise UserError(
            f'{root} has {splits[0].name}/ with class folders, and also images in {stray[0].name}/.\n'
            f'Sort those into class folders of train/, val/ or test/, or give {splits[0]} alone.'
        )
    for parent in splits or [root]:
        split = SPLITS[parent.name.lower()] if splits else 'train'
        for folder in filter(Path.is_dir, visible_entries(parent)):
            yield from ((split, Picture(path, folder.name)) for path in images_below(folder))


def _has_images(folder: Path) -> bool:
    return next(images_below(folder), None) is not None


def _holds_only_folders(folder: Path) -> bool:
    parents = {path.parent == folder for path in images_below(folder)}
    return parents == {False}


def _list_rows(file: Path) -> Iterable[tuple[str, Picture]]:
    for line, row in read_table(file, ['path', 'label'], ['context', 'split'], OTHER_HEADINGS):
        if empty := [name for name in ('path', 'label') if not row[name]]:
            raise UserError(f'{file}, line {line} has no {empty[0]}. Fill it in, or delete the row.')
        split = SPLITS.get(row['split'].lower() or 'train')
        if split is None:
            raise UserError(f'{file}, line {line} has the split {row["split"]!r}. Use train, val or test.')
        path = file.parent / Path(row['path'].replace('\\', '/')).expanduser()
        yield split, Picture(path, row['label'], class_key(row['context']))
