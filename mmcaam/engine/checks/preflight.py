"""Build and try a stage's parts, so that a fault in any stage shows before the first one trains."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from mmengine.config import Config
from mmengine.dist import is_distributed
from mmengine.evaluator import Evaluator
from mmengine.hooks import CheckpointHook
from mmengine.logging import MMLogger
from mmengine.model import revert_sync_batchnorm
from mmengine.optim import build_optim_wrapper
from mmengine.runner import Runner
from mmpretrain.registry import EVALUATORS, HOOKS, MODELS, PARAM_SCHEDULERS

from mmcaam.compat.checkpoints import read_checkpoint
from mmcaam.datasets.batch_loading import load_by_request
from mmcaam.models.heads.counterfactual_head import CounterfactualHead
from mmcaam.utils.errors import UserError, bullet_list, require_count

from ..hooks.stage_hook import CheckedHook, StagePlan
from ..stage.data import StageData
from .agreement import check_classes, check_hooks_present, check_incremental_model, check_splits


def check_training(data: StageData, previous_model: Any, teacher: Any) -> Any:
    """Check a stage, given untrained models of the stage and of the step before it, and return its own."""
    cfg = data.cfg
    for key in ('model', 'train_dataloader', 'train_cfg', 'optim_wrapper'):
        if not cfg.get(key):
            raise UserError(f'The config has no {key}, which training needs. Inherit it from a base config.')
    if cfg.get('load_from') and '://' not in cfg.load_from:
        read_checkpoint(cfg.load_from)
    with _blaming('train_dataloader'):
        loader = _trial_loader(data.attach(cfg.train_dataloader, training=True))
        _check_batch_size(cfg.train_dataloader, loader.sampler)
        data.size_head(cfg.model.head)
        check_classes(cfg.model.head.num_classes, data.train, 'train')
        data.plain_train[0]
        batch = next(iter(load_by_request(loader, seed=0)))
    model = _build_model(cfg)
    check_splits(model, loader.sampler)
    if cfg.get('incremental'):
        check_incremental_model(model, teacher)
    _check_step(cfg, model, batch)
    _check_schedule(cfg, model)
    check_hooks_present(model, _checked_hooks(StagePlan(data, model, previous_model, loader.sampler)))
    for phase in ('val', 'test'):
        if cfg.get(f'{phase}_dataloader'):
            _check_evaluation(data, model, phase)
    return model


def check_testing(data: StageData) -> None:
    cfg = data.cfg
    if not cfg.get('test_dataloader'):
        raise UserError('The config has no test_dataloader. Add one, with test_cfg and test_evaluator.')
    with _blaming('test_dataloader'):
        classes = data.evaluation_set(cfg.test_dataloader.dataset).metainfo.get('classes')
    if cfg.get('incremental'):
        data.size_head(_classifier_cfg(cfg).head)
    elif classes:
        _classifier_cfg(cfg).head.setdefault('num_classes', len(classes))
    if cfg.get('load_from') and '://' not in cfg.load_from:
        data.adopt(read_checkpoint(cfg.load_from))
    model = _build_model(cfg)
    _checked_hooks(StagePlan(data, getattr(model, 'module', model)))
    _check_evaluation(data, model, 'test')


def trial_model(data: StageData) -> Any:
    """Return a stage's untrained model."""
    data.size_head(data.cfg.model.head)
    return _build_model(data.cfg)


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


def _trial_loader(loader_cfg: dict) -> Any:
    trial = {key: value for key, value in loader_cfg.items() if key != 'prefetch_factor'}
    trial |= dict(
        batch_size=min(trial.get('batch_size', 1), 8), num_workers=0, persistent_workers=False, timeout=0
    )
    return Runner.build_dataloader(trial, seed=0)


def _check_batch_size(loader_cfg: dict, sampler: Any) -> None:
    if loader_cfg.get('drop_last') and len(sampler) < loader_cfg.get('batch_size', 1):
        raise UserError(
            f'An epoch has {len(sampler)} images for each process, and drop_last would drop them all.\n'
            'Lower train_dataloader.batch_size, or set train_dataloader.drop_last=False.'
        )


@contextmanager
def _quietly() -> Iterator[None]:
    """With no log file, upstream would describe every parameter on the screen."""
    logger = MMLogger.get_current_instance()
    logger.disabled = True
    try:
        yield
    finally:
        logger.disabled = False


def _check_step(cfg: Config, model: Any, batch: dict) -> None:
    with _quietly(), _blaming("The model's init_cfg"):
        model.init_weights()
    with _blaming('model'):
        model.parse_losses(model(**model.data_preprocessor(batch, training=True), mode='loss'))[0].backward()
    unused = [name for name, value in model.named_parameters() if value.requires_grad and value.grad is None]
    if unused and is_distributed() and not cfg.get('find_unused_parameters'):
        raise UserError(
            'In several processes every parameter needs a loss. Remove the layers of these, '
            f'or set find_unused_parameters=True:\n{bullet_list(unused)}'
        )


def _check_schedule(cfg: Config, model: Any) -> None:
    # No epochs leave a network frozen, for a classifier that a hook fits.
    for key, minimum in dict(max_epochs=0, max_iters=1, val_interval=1).items():
        require_count(f'train_cfg.{key}', cfg.train_cfg.get(key, 1), minimum)
    if cfg.train_cfg.get('max_epochs') == 0:
        cfg.param_scheduler = None
    with _quietly(), _blaming('optim_wrapper'):
        optimizer = build_optim_wrapper(model, copy.deepcopy(cfg.optim_wrapper))
    schedulers = cfg.get('param_scheduler') or []
    for config in schedulers if isinstance(schedulers, list | tuple) else [schedulers]:
        with _blaming('param_scheduler'):
            # The runner fills in the true lengths. Any will do to try the rest.
            defaults = dict(optimizer=optimizer, epoch_length=100, end=10**6)
            PARAM_SCHEDULERS.build(copy.deepcopy(config), default_args=defaults)


def _checked_hooks(plan: StagePlan) -> list[CheckedHook]:
    """Check the hooks that can say what they need, and return them. A test runs only finishing hooks."""
    cfg, hooks = plan.data.cfg, []
    for config in filter(None, [*cfg.default_hooks.values(), *(cfg.get('custom_hooks') or ())]):
        hook_type = HOOKS.get(config['type']) if isinstance(config['type'], str) else config['type']
        # Other hooks may need a runner's logger or visualizer before they can be built.
        if isinstance(hook_type, type) and issubclass(hook_type, CheckedHook | CheckpointHook):
            with _blaming(hook_type.__name__):
                hook = HOOKS.build({key: value for key, value in config.items() if key != 'priority'})
            if isinstance(hook, CheckedHook) and (plan.trains or hasattr(hook, 'finish_model')):
                hook.check(plan)
                hooks.append(hook)
    return hooks


def _check_evaluation(data: StageData, model: Any, phase: str) -> None:
    cfg = data.cfg
    with _blaming(f'{phase}_dataloader'):
        loader = _trial_loader(data.attach(cfg[f'{phase}_dataloader'], training=False))
        check_classes(_classifier_cfg(cfg).head.num_classes, loader.dataset, phase)
        batch = next(iter(loader))
    with _blaming('model'), torch.no_grad():
        model.eval()
        # Its inference needs a direction and an α, which an untrained head lacks.
        for head in filter(lambda module: isinstance(module, CounterfactualHead), model.modules()):
            head.train()
        predictions = model.test_step(batch)
    with _blaming(f'{phase}_evaluator'):
        config = copy.deepcopy(cfg.get(f'{phase}_evaluator'))
        is_whole = isinstance(config, dict) and 'metrics' in config
        evaluator = EVALUATORS.build({'type': 'Evaluator', **config}) if is_whole else Evaluator(config)
        evaluator.dataset_meta = loader.dataset.metainfo
        data.inform(evaluator).process(predictions, batch)
