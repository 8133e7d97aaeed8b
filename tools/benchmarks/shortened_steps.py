"""Train LUCIR with and without DDE at full size, on a shorter schedule, for a machine without a GPU."""

import shutil
from dataclasses import replace
from pathlib import Path

from runs import CONFIGS, Run, finish_all, first_step, report_runs, run_parser

from mmcaam.apis.configs import load_config
from mmcaam.evaluation.tables import INCREMENTAL_COLUMNS

LUCIR, DDE = 'baselines/resnet32_lucir_cifar100_t5_r5.py', 'dde/resnet32_lucir_dde_cifar100_t5_r5.py'
# A later step needs the first one's head. At α = 0, DDE's trains and predicts as LUCIR's own.
IDLE_DIRECTION = ('model.head.type=TDEHead', 'model.head.alpha=0')


def schedule(config: str, epochs: int) -> tuple[str, ...]:
    """The rate's drops keep their places, as shares of the schedule."""
    cfg = load_config(CONFIGS / config)
    drops = [epoch * epochs // cfg.train_cfg.max_epochs for epoch in cfg.param_scheduler[0].milestones]
    return f'train_cfg.max_epochs={epochs}', f'param_scheduler.0.milestones={drops}'


def main() -> None:
    parser = run_parser(__doc__, 'shortened_steps')
    parser.add_argument('--epochs', type=int, default=40, help='of each step; %(default)s by default')
    parser.set_defaults(seeds=[0])
    args = parser.parse_args()

    def row(config: str, *options: str) -> list[Run]:
        options = (*schedule(config, args.epochs), *options)
        folder = args.out / f'steps_{args.epochs}'
        return [
            Run(config, folder / f'seed_{n}' / Path(config).stem, n, options, args.amp) for n in args.seeds
        ]

    rows = {'LUCIR': row(LUCIR, *IDLE_DIRECTION), 'LUCIR + DDE': row(DDE)}
    firsts = [replace(first_step(run), work_dir=run.work_dir.with_name('first')) for run in row(DDE)]
    finish_all([firsts], args.jobs)
    for runs in rows.values():
        for first, run in zip(firsts, runs, strict=True):
            shutil.copytree(first.work_dir, run.work_dir / 'step_0', dirs_exist_ok=True)
    finish_all(rows.values(), args.jobs)
    columns = INCREMENTAL_COLUMNS | {'average, nearest mean': 'incremental/ncm_average'}
    report_runs('shortened_steps', rows, columns, f'{args.epochs} epochs a step', args)


if __name__ == '__main__':
    main()
