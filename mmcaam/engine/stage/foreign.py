"""A stage around upstream's own ``Runner``, for the hooks that need little of one."""

from mmengine.config import Config
from mmengine.runner import Runner

from .context import Stage
from .data import StageData
from .dataset_cache import DatasetCache


def stage_around(runner: Runner) -> Stage:
    loaders = {
        name: getattr(runner, name)
        for name in ('train_dataloader', 'val_dataloader')
        if getattr(runner, f'_{name}') is not None
    }
    settings = {
        name: dict(dataset=own.dataset, batch_size=own.batch_size or 1) for name, own in loaders.items()
    }
    stage = Stage(runner, StageData(Config(settings), DatasetCache(decode_images=False)))
    stage.cfg.model = dict(head=dict(num_classes=getattr(stage.model.head, 'num_classes', None)))
    return stage
