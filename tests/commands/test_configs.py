"""Every shipped config trains, on a few of its images. A new one is covered without being listed."""

import pytest

from mmcaam.apis.configs import build_runner, load_config
from support import CONFIGS, metrics, write_nico_subset


@pytest.mark.parametrize('path', sorted(CONFIGS.glob('[!_]*/*.py')), ids=lambda path: path.stem)
def test_config_trains(path, tmp_path, monkeypatch, request):
    cfg = load_config(path, work_dir=tmp_path / 'run')
    dataset = cfg.train_dataloader.dataset.type
    if dataset == 'NICO':
        write_nico_subset(tmp_path)
        monkeypatch.setenv('MMCAAM_DATA', str(tmp_path))
    elif dataset != 'ContextDigits':
        request.getfixturevalue('real_data')
    cfg.val_dataloader = cfg.val_cfg = cfg.val_evaluator = None
    cfg.merge_from_dict({'train_dataloader.dataset.indices': 8, 'test_dataloader.dataset.indices': 2})
    for stage in (cfg, *cfg.get('stages', {}).values()):
        stage.setdefault('train_cfg', {})['max_epochs'] = 1

    model = build_runner(cfg).train()

    assert all(parameter.isfinite().all() for parameter in model.parameters())
    assert 0 <= metrics(tmp_path / 'run')['accuracy/top1'] <= 100
