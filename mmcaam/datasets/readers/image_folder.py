"""A folder of images for each class."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mmpretrain.datasets import BaseDataset
from mmpretrain.registry import DATASETS

from ..images import EXTENSIONS, UNSUPPORTED_EXTENSIONS
from ..paths import data_path, missing_data, visible_entries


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


def images_below(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Yield the images at any depth. A link back to a folder ``above`` is not followed."""
    real = folder.resolve()
    for path in [] if real in above else visible_entries(folder):
        if path.is_dir():
            yield from images_below(path, (*above, real))
        elif path.suffix[1:].lower() in EXTENSIONS + UNSUPPORTED_EXTENSIONS:
            yield path
