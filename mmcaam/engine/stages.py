"""Expand a config into the ordinary configs of its stages."""

from pathlib import Path
from typing import Any

import torch
from mmengine.config import Config
from mmengine.device import get_device

from mmcaam.compat.checkpoint_hook import AtomicCheckpointHook
from mmcaam.compat.config_text import CachedTextConfig
from mmcaam.compat.mixed_precision import GPU_AMP_KEYS, CPUAmpOptimWrapper
from mmcaam.utils.errors import UserError

LOADERS = ('train_dataloader', 'val_dataloader', 'test_dataloader')


def expand_stages(cfg: Config) -> list[Config]:
    """Return the configs in ``stages``, each in a folder of its name, and then the config itself.

    A stage is written as changes to the config. They merge as in config inheritance, except that a dict
    with a ``type`` replaces the old one whole.
    """
    changes_by_name = cfg.get('stages') or {}
    if not isinstance(changes_by_name, dict):
        raise UserError('stages must be a dict from names to changes, such as dict(plain=dict(model=...)).')
    contents = []
    for name, changes in changes_by_name.items():
        if changes is not None:
            own = dict(work_dir=str(Path(cfg.work_dir, name)), load_from=None, stages=None)
            contents.append(_overlay(cfg.to_dict() | own, changes.to_dict()))
    return [
        _with_workarounds(CachedTextConfig(content, filename=cfg.filename))
        for content in [*contents, cfg.to_dict()]
    ]


def _overlay(base: Any, changes: Any) -> Any:
    if not isinstance(changes, dict) or not isinstance(base, dict) or 'type' in changes:
        return changes
    return base | {key: _overlay(base.get(key), value) for key, value in changes.items()}


def _with_workarounds(cfg: Config) -> Config:
    """Put the parts from ``mmcaam.compat`` in place of upstream's, also below upstream's own base configs."""
    cfg.default_hooks = cfg.get('default_hooks') or {}
    cfg.default_hooks.setdefault('checkpoint', dict(type='CheckpointHook', interval=1))
    if cfg.default_hooks.checkpoint and cfg.default_hooks.checkpoint.type == 'CheckpointHook':
        cfg.default_hooks.checkpoint.type = AtomicCheckpointHook.__name__
    if (cfg.get('optim_wrapper') or {}).get('type') == 'AmpOptimWrapper' and get_device() == 'cpu':
        settings = {key: value for key, value in cfg.optim_wrapper.items() if key not in GPU_AMP_KEYS}
        cfg.optim_wrapper = settings | dict(type=CPUAmpOptimWrapper.__name__)
    for loader in filter(None, map(cfg.get, LOADERS)):
        loader.setdefault('collate_fn', dict(type='default_collate'))
        # Upstream's scripts turn both on, and torch then fails or warns.
        loader.persistent_workers = bool(loader.get('persistent_workers') and loader.get('num_workers'))
        loader.pin_memory = bool(loader.get('pin_memory') and torch.cuda.is_available())
    return cfg
