"""A folder of images for each class."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from mmpretrain.datasets import BaseDataset
from mmpretrain.registry import DATASETS

from ..images import EXTENSIONS, UNSUPPORTED_EXTENSIONS, starts_as_image
from ..paths import data_path, missing_data, visible_entries

# Notes on images, and files that hold an image which is a preview, a backup or unfinished.
NOT_PHOTOS = (
    'txt',
    'xml',
    'json',
    'csv',
    'xmp',
    'thm',
    'bak',
    'orig',
    'jpg_original',
    'tmp',
    'part',
    'crdownload',
)


@DATASETS.register_module()
class ImageFolder(BaseDataset):
    """Each folder is a class, in name order, and holds its images at any depth. ImageNet has this layout.

    Args:
        data_root: The folder of those folders, under ``$MMCAAM_DATA``.
    """

    def __init__(self, data_root: str, **kwargs: Any) -> None:
        root = data_path(data_root)
        self.folders = [path for path in visible_entries(root) if path.is_dir()] if root.is_dir() else []
        if not self.folders:
            raise missing_data('A folder for each class', root, '<class>/<image>', 'Put the images there.')
        super().__init__('', classes=[folder.name for folder in self.folders], **kwargs)

    def load_data_list(self) -> list[dict[str, Any]]:
        return [
            {'img_path': str(path), 'gt_label': label}
            for label, folder in enumerate(self.folders)
            for path in images_below(folder)
        ]


def images_below(folder: Path, excludes: Callable[[Path], bool] | None = None) -> Iterator[Path]:
    """Yield the images at any depth, but for those in a folder that ``excludes`` is true of."""
    for path in visible_entries(folder):
        if not path.is_dir():
            if is_image(path):
                yield path
        elif not (excludes and excludes(path)):
            yield from images_below(path, excludes)


def is_image(path: Path) -> bool:
    """Go by the extension, and by the content if that says nothing, as after a download."""
    extension = path.suffix[1:].lower()
    if extension in EXTENSIONS + UNSUPPORTED_EXTENSIONS:
        return True
    return (
        extension not in NOT_PHOTOS
        and not extension.endswith('~')
        and path.is_file()
        and starts_as_image(path)
    )
