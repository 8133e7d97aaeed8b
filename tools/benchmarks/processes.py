"""Train each method on one process, and on two that share its batch."""

import json
import os
import subprocess
import sys
from pathlib import Path

from records import ROOT, Row, figure, report
from runs import Run, described, finish_all, run_parser

from mmcaam.apis.configs import load_config

METHODS = {
    'CaaM': ('caam/tiny_caam_scenes.py', 'accuracy/top1'),
    'De-confound-TDE': ('tde/tiny_tde_cifar100lt.py', 'accuracy/top1'),
    'LUCIR + DDE': ('dde/tiny_lucir_dde_cifar100.py', 'incremental/average'),
}


def on_two_processes(run: Run) -> dict[str, float]:
    work_dir, cfg = run.work_dir.with_name(f'{run.work_dir.name}_shared'), load_config(run.config_file)
    stages = {'': cfg} | {f'stages.{name}.': stage for name, stage in cfg.get('stages', {}).items()}
    options = [
        f'{at}train_dataloader.batch_size={own.train_dataloader.batch_size // 2}'
        for at, own in stages.items()
    ]
    if not (work_dir / 'model.pth').exists():
        launch = ['bash', ROOT / 'tools/dist_train.sh', run.config_file, '2', '--work-dir', work_dir]
        flags = ['--resume', *['--amp'] * run.amp, '--cfg-options', f'randomness.seed={run.seed}', *options]
        env = os.environ | {'PYTHON': sys.executable, 'OMP_NUM_THREADS': '1'}
        subprocess.run([*map(str, launch), *flags], env=env, stdout=subprocess.DEVNULL, check=True)
    return json.loads((work_dir / 'metrics.json').read_text())


def main() -> None:
    args = run_parser(__doc__, 'processes').parse_args()
    runs = {
        name: [Run(config, args.out / Path(config).stem / f'seed_{n}', n, amp=args.amp) for n in args.seeds]
        for name, (config, _) in METHODS.items()
    }
    finish_all(runs.values(), args.jobs)
    rows = {}
    for name, (_, key) in METHODS.items():
        cells = {
            'one process': figure([run.metrics()[key] for run in runs[name]]),
            'two processes': figure([on_two_processes(run)[key] for run in runs[name]]),
        }
        rows[name] = Row(cells, args.seeds)
    report('processes', rows, described("the tiny configs' epochs", args), args.record)


if __name__ == '__main__':
    main()
