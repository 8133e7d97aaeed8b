"""Train each method on two processes that share its batch, beside its recorded figure on one."""

import json
import os
import subprocess
import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean, stdev

from records import ROOT, Record, Row, benchmark_parser, figure, report
from runs import Run, first_step

from mmcaam.apis.configs import load_config

DDE = 'dde/tiny_lucir_dde_cifar100.py'
# The record and column of the figure on one process, and its metric.
METHODS = {
    'CaaM': ('context_scenes', 'strong bias', 'accuracy/top1'),
    'De-confound-TDE': ('long_tail', 'all', 'accuracy/top1'),
    'LUCIR + DDE': ('incremental', 'average', 'incremental/average'),
}


def on_two_processes(
    config: Path, work_dir: Path, seed: int, options: Sequence[str] = ()
) -> dict[str, float]:
    cfg = load_config(config)
    stages = {'': cfg} | {f'stages.{name}.': stage for name, stage in cfg.get('stages', {}).items()}
    halves = [
        f'{at}train_dataloader.batch_size={own.train_dataloader.batch_size // 2}'
        for at, own in stages.items()
    ]
    if not (work_dir / 'model.pth').exists():
        launch = ['bash', ROOT / 'tools/dist_train.sh', config, '2', '--work-dir', work_dir, '--resume']
        command = [*map(str, launch), '--cfg-options', f'randomness.seed={seed}', *halves, *options]
        env = os.environ | {'PYTHON': sys.executable, 'OMP_NUM_THREADS': '1'}
        subprocess.run(command, env=env, stdout=subprocess.DEVNULL, check=True)
    return json.loads((work_dir / 'metrics.json').read_text())


def first_steps(args: Namespace) -> None:
    """The first step of LUCIR + DDE has half the cost, and both sides run here, with the same seeds."""
    runs = [first_step(Run(DDE, args.out / f'first_step_{n}' / 'one', n)) for n in args.seeds]
    for run in runs:
        run.finish()
    one = [run.metrics()['accuracy/top1'] for run in runs]
    two = [
        on_two_processes(run.config_file, run.work_dir.with_name('two'), run.seed, run.options)[
            'accuracy/top1'
        ]
        for run in runs
    ]
    gaps = [shared - alone for alone, shared in zip(one, two, strict=True)]
    cells = {
        'one process': figure(one),
        'two processes': figure(two),
        'gap, and its standard error': f'{fmean(gaps):+.1f} ± {stdev(gaps) / len(gaps) ** 0.5:.1f}',
    }
    rows = {'LUCIR + DDE, first step': Row(cells, args.seeds)}
    report('processes_first_step', rows, '12 epochs, in single precision', args.record)


def main() -> None:
    parser = benchmark_parser(f'{__doc__} Finished runs are skipped.')
    parser.add_argument('--out', type=Path, default=Path('work_dirs/processes'))
    parser.add_argument('--seeds', type=int, nargs='+', default=[0])
    parser.add_argument('--rows', nargs='+', choices=METHODS, metavar='NAME', help='these alone')
    parser.add_argument('--first-step', action='store_true', help="compare DDE's first step alone")
    args = parser.parse_args()
    if args.first_step:
        if len(args.seeds) < 2:
            parser.error('--first-step needs two or more --seeds.')
        return first_steps(args)
    rows = {}
    for name in args.rows or METHODS:
        record, column, metric = METHODS[name]
        alone = Record.load(record).rows[name]
        config = ROOT / 'configs' / str(alone.config)
        shared = [on_two_processes(config, args.out / f'{config.stem}_{n}', n)[metric] for n in args.seeds]
        rows[name] = Row({'one process': alone.cells[column], 'two processes': figure(shared)}, args.seeds)
    report('processes', rows, "each config's epochs, in single precision", args.record, bool(args.rows))


if __name__ == '__main__':
    main()
