"""Train each row of the table of all three methods in docs/results.md, and print it."""

from runs import Run, finish_all, report_runs, run_parser

from mmcaam.evaluation.tables import INCREMENTAL_COLUMNS

METHODS = {
    'Replay': 'replay',
    'CaaM, TDE and DDE': 'caam_tde_dde',
    'without CaaM': 'tde_dde',
    'without TDE': 'caam_dde',
    'without DDE': 'caam_tde',
}


def main() -> None:
    args = run_parser(__doc__, 'combined').parse_args()
    rows = {
        name: [
            Run(f'combined/tiny_{stem}_scenes.py', args.out / f'{stem}/seed_{seed}', seed, amp=args.amp)
            for seed in args.seeds
        ]
        for name, stem in METHODS.items()
    }
    finish_all(rows.values(), args.jobs)
    report_runs('combined', rows, INCREMENTAL_COLUMNS, '34 epochs a step', args)


if __name__ == '__main__':
    main()
