"""Labelled images as people keep them: a folder for each class, or a list."""

from collections.abc import Iterable
from pathlib import Path

from mmcaam.utils.errors import UserError

from ..paths import visible_entries
from ..readers.image_folder import images_below
from .groups import group_in_path
from .picture import Picture, class_key, class_names
from .reading import Reading
from .table import read_table

__all__ = ['Picture', 'class_key', 'class_names', 'read_collection']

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


def read_collection(source: Path, reading: Reading | None = None) -> dict[str, list[Picture]]:
    """Return the pictures of ``train``, ``val`` and ``test``. Without such parts, all are in ``train``."""
    reading = reading or Reading()
    if source.is_dir():
        rows = _folder_rows(source)
    elif not source.exists():
        raise UserError(f'There is no folder or file {source}. Check its path.')
    elif source.suffix.lower() in LIST_SUFFIXES:
        rows = _list_rows(source, reading)
    else:
        raise UserError(f'{source} is neither a folder nor a CSV list. Unpack it, or save it as CSV.')
    parts: dict[str, list[Picture]] = {split: [] for split in SPLITS.values()}
    for count, (split, name, picture) in enumerate(rows, 1):
        if count > MAX_IMAGES:
            raise UserError(f'{source} has over {MAX_IMAGES:,} images. Use fewer, or train from a config.')
        if reading.group_by:
            picture = picture._replace(group=group_in_path(name, picture.label, reading.group_by))
        parts[split].append(picture)
    if not any(parts.values()):
        raise UserError(
            f'{source} holds no labelled images.\nGive a folder with a folder of images for each class, '
            'as in cat/1.jpg and dog/2.jpg, or a CSV list with the columns path and label.'
        )
    return parts


def _folder_rows(root: Path) -> Iterable[tuple[str, str, Picture]]:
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
            for path in images_below(folder):
                yield split, path.relative_to(parent).as_posix(), Picture(path, folder.name)


def _has_images(folder: Path) -> bool:
    return next(images_below(folder), None) is not None


def _holds_only_folders(folder: Path) -> bool:
    parents = {path.parent == folder for path in images_below(folder)}
    return parents == {False}


def _list_rows(file: Path, reading: Reading) -> Iterable[tuple[str, str, Picture]]:
    chosen = dict(path=reading.path_column, label=reading.label_column)
    optional = ['context', 'split', 'group']
    for line, row in read_table(file, ['path', 'label'], optional, OTHER_HEADINGS, chosen, reading.encoding):
        if empty := [name for name in ('path', 'label') if not row[name]]:
            raise UserError(f'{file}, line {line} has no {empty[0]}. Fill it in, or delete the row.')
        split = SPLITS.get(row['split'].lower() or 'train')
        if split is None:
            raise UserError(f'{file}, line {line} has the split {row["split"]!r}. Use train, val or test.')
        name = row['path'].replace('\\', '/')
        path = Path(reading.images or file.parent).expanduser() / Path(name).expanduser()
        yield split, name, Picture(path, row['label'], class_key(row['context']), row['group'])
