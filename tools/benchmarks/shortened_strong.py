"""Train the strong long-tail recipe at full size, on a shorter schedule, for a machine without a GPU."""

from records import report
from runs import Run, described, finish_all, row_of, run_parser, threads_per_run

from mmcaam.evaluation.tables import SHOT_COLUMNS

STRONG = 'tde/resnet32_strong_cifar100lt_ir100.py'


def main() -> None:
    parser = run_parser(__doc__, 'shortened_strong')
    parser.add_argument('--epochs', type=int, default=200, help="%(default)s by default, as TDE's config has")
    parser.set_defaults(seeds=[0], jobs=1)
    args = parser.parse_args()
    threads = threads_per_run(args.jobs)
    # Loader processes would take their cores from the network's threads.
    options = (f'train_cfg.max_epochs={args.epochs}', 'train_dataloader.num_workers=0')
    folder = args.out / f'epochs_{args.epochs}'
    runs = [Run(STRONG, folder / f'seed_{n}', n, options, args.amp, threads=threads) for n in args.seeds]
    finish_all([runs], args.jobs)
    rows = {'The strong recipe': row_of(runs, SHOT_COLUMNS)}
    report('shortened_strong', rows, described(f'{args.epochs} epochs', args, threads), args.record)


if __name__ == '__main__':
    main()
