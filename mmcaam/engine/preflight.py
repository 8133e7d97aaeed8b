"""Build and try a stage's parts, so that a fault in any stage shows before the first one trains."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from mmengine.config import Config
from mmengine.evaluator import Evaluator
from mmengine.hooks import CheckpointHook
from mmengine.model import revert_sync_batchnorm
from mmengine.optim import build_optim_wrapper
from mmengine.runner import Runner
from mmpretrain.registry import EVALUATORS, HOOKS, MODELS

from mmcaam.compat.checkpoints import read_checkpoint
from mmcaam.datasets.batch_loading import load_by_request
from mmcaam.datasets.inspection import columns
from mmcaam.utils.errors import UserError

from .hooks.checked_hook import CheckedHook, StagePlan
from .stage_data import StageData


def check_training(data: StageData, has_previous_stage: bool) -> None:
    """Check a stage, and fill in its head's ``num_classes`` if the config leaves it to the data."""
    cfg = data.cfg
    for key in ('model', 'train_dataloader', 'train_cfg', 'optim_wrapper'):
        if not cfg.get(key):
            raise UserError(f'The config has no {key}, which training needs. Inherit it from a base config.')
    if cfg.get('load_from') and '://' not in cfg.load_from:
        read_checkpoint(cfg.load_from)
    if cfg.optim_wrapper.get('type') == 'AmpOptimWrapper' and not torch.cuda.is_available():
        raise UserError('Mixed precision needs a GPU, and none was found. Train without --amp.')
    with _blaming('train_dataloader'):
        loader = _trial_loader(data, cfg.train_dataloader)
        cfg.model.head.setdefault('num_classes', len(data.classes))
        _check_classes(cfg, data.train, 'train')
        data.plain_train[0]
        batch = next(iter(load_by_request(loader, seed=0)))
    model = _build_model(cfg)
    _check_splits(model, loader.sampler)
    with _blaming('model'), torch.no_grad():
        model(**model.data_preprocessor(batch, training=True), mode='loss')
    with _blaming('optim_wrapper'):
        build_optim_wrapper(model, copy.deepcopy(cfg.optim_wrapper))

    by_epoch = cfg.train_cfg.get('by_epoch', cfg.train_cfg.get('type') != 'IterBasedTrainLoop')
    _check_hooks(cfg, StagePlan(data.train, loader.sampler, by_epoch, has_previous_stage))
    for phase in ('val', 'test'):
        if cfg.get(f'{phase}_dataloader'):
            _check_evaluation(data, model, phase)


def check_testing(data: StageData) -> None:
    cfg = data.cfg
    if not cfg.get('test_dataloader'):
        raise UserError('The config has no test_dataloader. Add one, with test_cfg and test_evaluator.')
    with _blaming('test_dataloader'):
        classes = data.cache[cfg.test_dataloader.dataset].metainfo.get('classes')
    if classes:
        _classifier_cfg(cfg).head.setdefault('num_classes', len(classes))
    _check_evaluation(data, _build_model(cfg), 'test')


@contextmanager
def _blaming(part: str) -> Iterator[None]:
    """Report what upstream raises about a part's settings or files as an error of that part."""
    try:
        yield
    except (AssertionError, KeyError, OSError, RuntimeError, TypeError, ValueError) as error:
        raise UserError(
            f'{part} does not work as configured: {type(error).__name__}: {error}\n'
            'Correct its settings or files. Set MMCAAM_TRACEBACK=1 to see where this was raised.'
        ) from error


def _classifier_cfg(cfg: Config) -> Any:
    # Test-time augmentation wraps the model.
    return cfg.model.get('module', cfg.model)


def _build_model(cfg: Config) -> Any:
    model_cfg = copy.deepcopy(cfg.model)
    if cfg.get('data_preprocessor'):
        model_cfg.setdefault('data_preprocessor', copy.deepcopy(cfg.data_preprocessor))
    with _blaming('model'):
        return revert_sync_batchnorm(MODELS.build(model_cfg))


def _trial_loader(data: StageData, loader_cfg: dict) -> Any:
    trial = {key: value for key, value in data.attach(loader_cfg).items() if key != 'prefetch_factor'}
    trial |= dict(
        batch_size=min(trial.get('batch_size', 1), 8), num_workers=0, persistent_workers=False, timeout=0
    )
    return Runner.build_dataloader(trial, seed=0)


def _check_classes(cfg: Config, dataset: Any, phase: str) -> None:
    num_classes = _classifier_cfg(cfg).head.get('num_classes')
    names = dataset.metainfo.get('classes')
    if names and len(names) != num_classes:
        raise UserError(
            f'model.head.num_classes is {num_classes}, but the {phase} set has {len(names)} classes.\n'
            f'Set model.head.num_classes={len(names)}, or check that {phase}_dataloader has the right data.'
        )
    for label in columns(dataset, 'gt_label')[0]:
        if label is None or not 0 <= label < num_classes:
            raise UserError(
                f'The {phase} set has the label {label}, but model.head.num_classes is {num_classes}.\n'
                f'Labels must run from 0 to {num_classes - 1}: correct them, or the number of classes.'
            )


def _check_splits(model: Any, sampler: Any) -> None:
    """A head or a loss term whose rows the sampler never draws would silently learn nothing."""
    needed, drawn = getattr(model.head, 'num_splits', None), getattr(sampler, 'num_splits', 0)
    if needed and needed != drawn:
        raise UserError(
            f'model.head has {needed} splits, but the sampler has {drawn}.\n'
            'Use a SplitSampler, and set model.head.num_splits and train_dataloader.sampler.num_splits alike.'
        )
    for name, term in getattr(model, 'losses', {}).items():
        if getattr(term, 'rows', None) == 'uniform' and getattr(sampler, 'uniform_share', 1) == 0:
            raise UserError(
                f"model.losses.{name} has rows='uniform', but the sampler draws no such rows.\n"
                "Set rows='all', or raise train_dataloader.sampler.uniform_share."
            )


def _check_hooks(cfg: Config, plan: StagePlan) -> None:
    for config in filter(None, [*cfg.default_hooks.values(), *(cfg.get('custom_hooks') or ())]):
        hook_type = HOOKS.get(config['type']) if isinstance(config['type'], str) else config['type']
        # Other hooks may need a runner's logger or visualizer before they can be built.
        if isinstance(hook_type, type) and issubclass(hook_type, CheckedHook | CheckpointHook):
            with _blaming(hook_type.__name__):
                hook = HOOKS.build({key: value for key, value in config.items() if key != 'priority'})
            if isinstance(hook, CheckedHook):
                hook.check(plan)


def _check_evaluation(data: StageData, model: Any, phase: str) -> None:
    cfg = data.cfg
    with _blaming(f'{phase}_dataloader'):
        loader = _trial_loader(data, cfg[f'{phase}_dataloader'])
        _check_classes(cfg, loader.dataset, phase)
        batch = next(iter(loader))
    with _blaming('model'), torch.no_grad():
        predictions = model.eval().test_step(batch)
    with _blaming(f'{phase}_evaluator'):
        config = copy.deepcopy(cfg.get(f'{phase}_evaluator'))
        is_whole = isinstance(config, dict) and 'metrics' in config
        evaluator = EVALUATORS.build({'type': 'Evaluator', **config}) if is_whole else Evaluator(config)
        evaluator.dataset_meta = loader.dataset.metainfo
        evaluator.process(predictions, batch)
