"""``predict --sort-into``: a copy of each image in a folder for its label."""

import filecmp
import itertools
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from pathvalidate import sanitize_filename

from mmcaam.datasets.collections.collection import class_key
from mmcaam.datasets.collections.folders import UNLABELLED_FOLDER
from mmcaam.datasets.paths import is_litter
from mmcaam.utils.errors import UserError
from mmcaam.utils.progress import with_progress

# In bytes. Most file systems allow 255, and a number may be added.
LONGEST_NAME = 200


def sort_images(labels: Mapping[Path, str | None], classes: Sequence[str], out: Path) -> None:
    """Copy each image, but for those that an earlier call has. A name that is taken gets a number."""
    folders, numbers = _folder_names(classes), dict[tuple[Path, str], int]()
    for path, label in with_progress(labels.items(), 'Copying', len(labels)):
        folder = out / folders[label]
        try:
            folder.mkdir(parents=True, exist_ok=True)
            numbers[folder, path.name] = _copy(path, folder, numbers.get((folder, path.name), 0) + 1)
        except OSError as error:
            raise UserError(
                f'{path} cannot be copied into {folder}: {error.strerror}.\n'
                'Put that right and repeat the command, or give another --sort-into.'
            ) from error


def _folder_names(classes: Sequence[str]) -> dict[str | None, str]:
    """Return names that every system takes, that none hides, and that ``fit`` reads as distinct classes."""
    safe = {label: sanitize_filename(label, '_', max_len=LONGEST_NAME) for label in classes}
    names: dict[str | None, str] = {None: UNLABELLED_FOLDER}
    taken = {class_key(UNLABELLED_FOLDER)}
    # A label that needs no change has the first claim to its name.
    for label in sorted(classes, key=lambda label: safe[label] != label):
        stem = f'_{safe[label]}' if not safe[label] or is_litter(safe[label]) else safe[label]
        numbered = (_numbered(stem, number) for number in itertools.count(1))
        names[label] = next(name for name in numbered if class_key(name) not in taken)
        taken.add(class_key(names[label]))
    return names


def _copy(path: Path, folder: Path, number: int) -> int:
    """Copy under the first free name from ``number`` on, and return its number."""
    while True:
        target = folder / (_numbered(path.stem, number) + path.suffix)
        try:
            target.touch(exist_ok=False)
            break
        except FileExistsError:
            if target.is_file() and filecmp.cmp(path, target, shallow=False):
                return number
            number += 1
    try:
        shutil.copy2(path, target)
    except BaseException:
        target.unlink()
        raise
    return number


def _numbered(stem: str, number: int) -> str:
    return stem if number == 1 else f'{stem}_{number}'
