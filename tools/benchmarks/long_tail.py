"""Train each row of the tiny CIFAR-100-LT tables in docs/results.md, and print them."""

from dataclasses import replace

from runs import Run, finish_all, report_runs, run_parser

from mmcaam.evaluation.tables import SHOT_COLUMNS

PAIR = ('baselines/tiny_ce', 'tde/tiny_tde')
# A second config names the run whose weights the row is tested on.
METHODS = {
    'Cross-entropy': ['baselines/tiny_ce'],
    'De-confound': ['tde/tiny_deconfound', 'tde/tiny_tde'],
    'De-confound-TDE': ['tde/tiny_tde'],
    'Cosine': ['tde/tiny_cosine', 'tde/tiny_cosine_tde'],
    'Cosine-TDE': ['tde/tiny_cosine_tde'],
    'Capsule': ['tde/tiny_capsule', 'tde/tiny_capsule_tde'],
    'Capsule-TDE': ['tde/tiny_capsule_tde'],
    'Focal loss': ['baselines/tiny_focal'],
    'Mixup': ['baselines/tiny_mixup'],
    'Class-balanced loss': ['baselines/tiny_class_balanced'],
    'LDAM-DRW': ['baselines/tiny_ldam_drw'],
    'EQL': ['baselines/tiny_eql'],
    'BBN': ['baselines/tiny_bbn'],
    'OLTR': ['baselines/tiny_oltr'],
    'NCM': ['baselines/tiny_ncm', 'baselines/tiny_ce'],
    'cRT': ['baselines/tiny_crt', 'baselines/tiny_ce'],
    'τ-norm': ['baselines/tiny_tau_norm', 'baselines/tiny_ce'],
    'LWS': ['baselines/tiny_lws', 'baselines/tiny_ce'],
    'Logit adjustment': ['baselines/tiny_logit_adjusted', 'baselines/tiny_ce'],
    'Balanced softmax': ['baselines/tiny_balanced_softmax'],
}


def main() -> None:
    parser = run_parser(__doc__, 'long_tail')
    parser.add_argument('--all-seeds', action='store_true', help='not only the first, outside the main pair')
    args = parser.parse_args()

    def row(config: str, trained: str | None = None) -> list[Run]:
        seeds = args.seeds if args.all_seeds or (trained or config) in PAIR else args.seeds[:1]
        runs = [
            Run(f'{config}_cifar100lt.py', args.out / config / f'seed_{n}', n, amp=args.amp) for n in seeds
        ]
        if trained:
            return [replace(run, weights=source) for run, source in zip(runs, row(trained), strict=True)]
        return runs

    def skewed_row(name: str, *options: str) -> list[Run]:
        folder, config = args.out / 'skewed' / name, 'tde/tiny_tde_cifar100lt_skewed.py'
        return [
            Run(config, folder / run.work_dir.name, run.seed, options, weights=run) for run in row(PAIR[1])
        ]

    balanced = {name: row(*configs) for name, configs in METHODS.items()}
    skewed = {
        'α = 0': skewed_row('none', 'model.head.alpha=0'),
        "α for `prior='train'`": skewed_row('train'),
        "α for `prior='balanced'`": skewed_row('balanced', 'custom_hooks.0.prior=balanced'),
    }
    finish_all([*balanced.values(), *skewed.values()], args.jobs)
    report_runs('long_tail', balanced, SHOT_COLUMNS, '30 epochs', args)
    report_runs('long_tail_skewed', skewed, SHOT_COLUMNS, '30 epochs', args)


if __name__ == '__main__':
    main()
