"""Every shipped config trains, on a few images. A new one is covered without being listed."""

import pytest

from mmcaam.apis.configs import LOADERS, build_runner, load_config
from support import CONFIGS, metrics, write_cifar, write_imagenet_lt, write_nico_subset


def shrink_data(cfg, folder, request):
    dataset = cfg.train_dataloader.dataset
    if dataset.type in ('NICO', 'ImageNetLT', 'LongTailDataset'):
        request.getfixturevalue('monkeypatch').setenv('MMCAAM_DATA', str(folder))
    elif dataset.type != 'ContextDigits':
        request.getfixturevalue('real_data')
    cfg.test_dataloader.dataset.indices = 2

    if dataset.type == 'LongTailDataset':
        write_cifar(folder, dataset.dataset.num_classes, per_class=5)
        dataset.dataset.indices = cfg.val_dataloader.dataset.dataset.indices = 40
        cfg.train_dataloader.batch_size = 8
    elif dataset.type == 'ImageNetLT':
        write_imagenet_lt(folder)
    else:
        if dataset.type == 'NICO':
            write_nico_subset(folder)
        dataset.indices = 8
        cfg.val_dataloader = cfg.val_cfg = cfg.val_evaluator = None


@pytest.mark.parametrize('path', sorted(CONFIGS.glob('[!_]*/*.py')), ids=lambda path: path.stem)
def test_config_trains(path, tmp_path, request):
    cfg = load_config(path, work_dir=tmp_path / 'run')
    shrink_data(cfg, tmp_path, request)
    for loader in filter(None, map(cfg.get, LOADERS)):
        loader.num_workers = 0
    for stage in (cfg, *cfg.get('stages', {}).values()):
        stage.setdefault('train_cfg', {})['max_epochs'] = 1

    model = build_runner(cfg).train()

    assert all(parameter.isfinite().all() for parameter in model.parameters())
    assert 0 <= metrics(tmp_path / 'run')['accuracy/top1'] <= 100
