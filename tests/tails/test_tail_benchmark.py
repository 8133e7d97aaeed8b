import importlib

import pytest

from fish_support import write_fish
from mmcaam.apis.configs import load_config
from mmcaam.cli.common import parse_options
from mmcaam.engine.runners.expansion import expand_stages
from mmcaam.structures.model_file import ModelFile
from support import CONFIGS, ROOT, on_cpu_only, same_weights, write_cifar


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / 'tools/benchmarks')
    return importlib.import_module


def test_a_share_shortens_every_stage_and_moves_the_rates_changes(script):
    def shortened(config):
        return load_config(CONFIGS / config, parse_options(script('schedules').shortened(config, 0.2)))

    stages = expand_stages(shortened('baselines/resnet32_foster_cifar100_t5.py'))
    assert [stage.cfg.train_cfg.max_epochs for stage in stages] == [40, *[34, 26] * 5]
    warm_up, drops = shortened('tde/resnet32_tde_cifar10lt_ir100.py').param_scheduler
    assert (warm_up.end, drops.milestones) == (1, [24, 32])


def test_every_row_names_a_config_and_a_row_to_start_as(script):
    for rows, _, _ in script('long_tailed_steps').TABLES.values():
        for method in rows.values():
            assert (CONFIGS / method.config).is_file()
            assert method.starts_as in (None, *rows)


@on_cpu_only
@pytest.mark.slow
def test_a_shared_first_step_gives_the_run_that_trains_its_own(script, tmp_path, monkeypatch, capsys):
    benchmark = script('long_tailed_steps')
    write_cifar(tmp_path, 100, per_class=6)
    monkeypatch.setenv('MMCAAM_DATA', str(tmp_path))
    monkeypatch.setattr(benchmark, 'NO_VALIDATION', (*benchmark.NO_VALIDATION, 'incremental.steps=[50,50]'))
    flags = [
        'tiny',
        '--protocols',
        'shuffled',
        '--seeds',
        '0',
        '--share',
        '0.05',
        '--jobs',
        '1',
        '--as-released',
        '--methods',
    ]
    for out, methods in dict(shared=['LUCIR', 'LUCIR + DDE'], alone=['LUCIR + DDE']).items():
        monkeypatch.setattr('sys.argv', ['benchmark', '--out', str(tmp_path / out), *flags, *methods])
        benchmark.main()
    shared, alone = (next(tmp_path.glob(f'{out}/*/LUCIR_DDE/seed_0')) for out in ('shared', 'alone'))
    assert list(shared.glob('step_0/tiny_lucir_cifar100lt_shuffled.py'))
    assert same_weights(shared, alone)
    assert "5% of the configs' epochs" in capsys.readouterr().out


@pytest.mark.slow
def test_fit_and_extend_take_the_fish_from_the_largest_species_on(script, tmp_path, monkeypatch, backbone):
    write_fish(tmp_path, (*[7] * 22, 12))
    monkeypatch.setenv('MMCAAM_DATA', str(tmp_path))
    monkeypatch.setitem(script('fit_in_steps').STEPS, 'fish', [12, 11])
    flags = ['fish', '--backbone', backbone, '--image-size', 32, '--out', tmp_path / 'out']
    monkeypatch.setattr('sys.argv', ['benchmark', *map(str, flags)])
    script('fit_in_steps').main()
    first, last = (ModelFile.load(path) for path in sorted(tmp_path.glob('out/*/ordered_2/*/model.pth')))
    assert sorted(first.classes) == [f'class_{label:02}' for label in (*range(11), 22)]
    assert sorted(last.class_counts) == [*[4] * 22, 8]
