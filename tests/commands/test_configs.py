"""Every shipped config trains, on a few images. A new one is covered without being listed."""

import pytest

from mmcaam.apis.configs import LOADERS, build_runner, load_config
from support import (
    CONFIGS,
    metrics,
    write_cifar,
    write_folders,
    write_imagenet9,
    write_imagenet_lt,
    write_nico_subset,
    write_waterbirds,
)


def shrink_images(cfg):
    for loader in filter(None, map(cfg.get, LOADERS)):
        for step in loader.dataset.get('pipeline', ()):
            for key in {'scale', 'crop_size'} & set(step):
                step[key] = 40 if isinstance(step[key], int) else (40, 40)


def shrink_steps(cfg, folder):
    order, steps = cfg.incremental.class_order, cfg.incremental.steps
    assert sum(steps) == (1000 if isinstance(order, int) else len(set(order)))
    cfg.incremental.update(steps=[3, 2], class_order=[4, 2, 0, 1, 3])
    if cfg.train_dataloader.dataset.type == 'ImageFolder':
        for split in ('train', 'val'):
            write_folders(folder / 'imagenet' / split, dict.fromkeys('abcde', 1))
    else:
        write_cifar(folder, 100, per_class=4)
        cfg.train_dataloader.dataset.update(
            {'reserve': 1} if 'reserve' in cfg.train_dataloader.dataset else {}
        )
    cfg.val_dataloader = cfg.val_cfg = cfg.val_evaluator = None
    cfg.test_evaluator = dict(type='Accuracy')


def shrink_data(cfg, folder, request):
    dataset = cfg.train_dataloader.dataset
    is_scenes = dataset.get('dataset', dataset).type == 'ContextScenes'
    if is_scenes:
        request.getfixturevalue('real_data')
    else:
        request.getfixturevalue('monkeypatch').setenv('MMCAAM_DATA', str(folder))
    if 'incremental' in cfg and is_scenes:
        dataset.dataset.indices = list(range(0, 3000, 30))
        for loader in (cfg.val_dataloader, cfg.test_dataloader):
            loader.dataset.indices = list(range(0, 2600, 130))
        return
    if 'incremental' in cfg:
        shrink_steps(cfg, folder)
        return

    test_set = cfg.test_dataloader.dataset
    test_set.get('dataset', test_set).indices = 2
    if dataset.type == 'LongTailDataset':
        write_cifar(folder, dataset.dataset.num_classes, per_class=5)
        dataset.dataset.indices = cfg.val_dataloader.dataset.dataset.indices = 40
        cfg.train_dataloader.batch_size = 8
    elif dataset.type == 'ImageNetLT':
        write_imagenet_lt(folder)
    elif dataset.type == 'Waterbirds':
        write_waterbirds(folder)
    elif dataset.type == 'ContextScenes':
        # One image of each class in each of its contexts.
        dataset.indices = [index for index in range(3000) if index % 300 in (0, 285, 289, 293, 296, 298, 299)]
        dataset.bias = 'strong'
        cfg.val_dataloader.dataset.indices = list(range(0, 2600, 130))
    else:
        if dataset.type == 'NICO':
            write_nico_subset(folder)
        elif dataset.type == 'ImageNet9':
            write_imagenet9(folder)
            test_set.texture_clusters = None
            cfg.test_evaluator = dict(type='Accuracy')
        dataset.indices = 8
        cfg.val_dataloader = cfg.val_cfg = cfg.val_evaluator = None


@pytest.mark.parametrize('path', sorted(CONFIGS.glob('[!_]*/*.py')), ids=lambda path: path.stem)
def test_config_trains(path, tmp_path, request):
    cfg = load_config(
        path, {'default_hooks.checkpoint.interval': -1, 'default_hooks.checkpoint.save_last': False}
    )
    cfg.work_dir = str(tmp_path / 'run')
    shrink_data(cfg, tmp_path, request)
    shrink_images(cfg)
    for loader in filter(None, map(cfg.get, LOADERS)):
        loader.num_workers = 0
    for stage in (cfg, *filter(None, cfg.get('stages', {}).values())):
        stage.setdefault('train_cfg', {})['max_epochs'] = 1
        backbone = stage.get('model', {}).get('backbone', {})
        backbone.pop('init_cfg', None)

    model = build_runner(cfg).train()

    assert all(parameter.isfinite().all() for parameter in model.parameters())
    assert 0 <= metrics(tmp_path / 'run')['accuracy/top1'] <= 100
