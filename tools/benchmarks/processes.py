"""Train each method on two processes that share its batch, beside its recorded figure on one."""

import os
import subprocess
import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from statistics import fmean, stdev

from records import ROOT, Record, Row, benchmark_parser, figure, report
from runs import Run, finish_all

from mmcaam.apis.configs import load_config

DDE = 'dde/tiny_lucir_dde_cifar100.py'
# The record and column of the figure on one process, and its metric.
METHODS = {
    'CaaM': ('context_scenes', 'strong bias', 'accuracy/top1'),
    'De-confound-TDE': ('long_tail', 'all', 'accuracy/top1'),
    'LUCIR + DDE': ('incremental', 'average', 'incremental/average'),
}
# A figure's folder within the run, and its metric.
DDE_FIGURES = {
    'LUCIR + DDE, first step': ('step_0', 'accuracy/top1'),
    'LUCIR + DDE, average': ('', 'incremental/average'),
}


def on_two_processes(config: Path, out: Path, seed: int) -> Run:
    """Return the finished run."""
    work_dir = out / f'{config.stem}_{seed}'
    cfg = load_config(config)
    stages = {'': cfg} | {f'stages.{name}.': stage for name, stage in cfg.get('stages', {}).items()}
    halves = [
        f'{at}train_dataloader.batch_size={own.train_dataloader.batch_size // 2}'
        for at, own in stages.items()
    ]
    if not (work_dir / 'model.pth').exists():
        launch = ['bash', ROOT / 'tools/dist_train.sh', config, '2', '--work-dir', work_dir, '--resume']
        command = [*map(str, launch), '--cfg-options', f'randomness.seed={seed}', *halves]
        env = os.environ | {'PYTHON': sys.executable, 'OMP_NUM_THREADS': '1'}
        subprocess.run(command, env=env, stdout=subprocess.DEVNULL, check=True)
    return Run(str(config), work_dir, seed)


def dde_gaps(args: Namespace) -> None:
    """Both sides run here with the same seeds, and so start from the same weights."""
    runs = [Run(DDE, args.out / f'one_process_{n}', n) for n in args.seeds]
    finish_all([runs], jobs=2)
    shared = [on_two_processes(run.config_file, args.out, run.seed) for run in runs]
    rows = {}
    for name, (step, metric) in DDE_FIGURES.items():
        one, two = (
            [replace(run, work_dir=run.work_dir / step).metrics()[metric] for run in side]
            for side in (runs, shared)
        )
        gaps = [both - alone for alone, both in zip(one, two, strict=True)]
        cells = {
            'one process': figure(one),
            'two processes': figure(two),
            'gap, and its standard error': f'{fmean(gaps):+.1f} ± {stdev(gaps) / len(gaps) ** 0.5:.1f}',
        }
        rows[name] = Row(cells, args.seeds)
    report('processes_dde', rows, '12 epochs a step, in single precision', args.record)


def main() -> None:
    parser = benchmark_parser(f'{__doc__} Finished runs are skipped.')
    parser.add_argument('--out', type=Path, default=Path('work_dirs/processes'))
    parser.add_argument('--seeds', type=int, nargs='+', default=[0])
    parser.add_argument('--rows', nargs='+', choices=METHODS, metavar='NAME', help='these alone')
    parser.add_argument('--dde-gap', action='store_true', help='train DDE on one process too, seed for seed')
    args = parser.parse_args()
    if args.dde_gap:
        if len(args.seeds) < 2:
            parser.error('--dde-gap needs two or more --seeds.')
        return dde_gaps(args)
    rows = {}
    for name in args.rows or METHODS:
        record, column, metric = METHODS[name]
        alone = Record.load(record).rows[name]
        config = ROOT / 'configs' / str(alone.config)
        shared = [on_two_processes(config, args.out, n).metrics()[metric] for n in args.seeds]
        rows[name] = Row({'one process': alone.cells[column], 'two processes': figure(shared)}, args.seeds)
    report('processes', rows, "each config's epochs, in single precision", args.record, bool(args.rows))


if __name__ == '__main__':
    main()
