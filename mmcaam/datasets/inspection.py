"""What can be learned of any mmpretrain data set, wrapped or not, before training on it."""

import copy
from collections.abc import Sequence
from typing import Any

from mmengine.dataset import Compose
from mmengine.dist import all_gather_object, get_dist_info

from mmcaam.utils.errors import UserError, bullet_list
from mmcaam.utils.progress import with_progress

from .images import read_image, reading_pool


def columns(dataset: Any, *keys: str) -> list[list]:
    """Return, for each key, every sample's value, or None where it has none. No image is read."""
    infos = map(dataset.get_data_info, range(len(dataset)))
    rows = [[info.get(key) for key in keys] for info in infos]
    return [[row[position] for row in rows] for position in range(len(keys))]


def pipeline_of(dataset_cfg: dict) -> list:
    """Return the pipeline in a data set's config, looking through wrappers."""
    inner = dataset_cfg.get('dataset') or next(iter(dataset_cfg.get('datasets', ())), None)
    return pipeline_of(inner) if inner else list(dataset_cfg.get('pipeline', ()))


def with_pipeline(dataset: Any, pipeline: Sequence) -> Any:
    """Return a view of the same samples through other transforms."""
    view = copy.copy(dataset)
    if hasattr(dataset, 'datasets'):
        view.datasets = [with_pipeline(part, pipeline) for part in dataset.datasets]
    elif hasattr(dataset, 'dataset'):
        view.dataset = with_pipeline(dataset.dataset, pipeline)
    else:
        view.pipeline = Compose(pipeline)
    return view


def check_images(paths: Sequence[str]) -> None:
    """Decode every file, shared out between the ranks, and name those that fail.

    Nothing less will do: Pillow's ``verify`` accepts a truncated JPEG.
    """
    rank, world_size = get_dist_info()
    own = sorted(set(paths))[rank::world_size]
    with reading_pool() as pool:
        results = with_progress(pool.map(_fault_of, own), 'Checking images', len(own), show=rank == 0)
        own_faults = [fault for fault in results if fault]
    faults = sorted(fault for part in all_gather_object(own_faults) for fault in part)
    if faults:
        raise UserError(f'These images cannot be read. Replace or remove them:\n{bullet_list(faults)}')


def _fault_of(path: str) -> str | None:
    try:
        read_image(path, min_edge=1)
    except UserError as error:
        return str(error)
    return None
