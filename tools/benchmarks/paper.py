"""Train configs that have a published figure, and record ours beside it."""

import re
from dataclasses import replace
from itertools import product
from pathlib import Path

from mmengine.device import get_device
from records import report
from runs import SHOTS, Run, add_speed_flags, described, finish_all, row_of, run_parser, threads_per_run
from schedules import add_share_flag, schedule_of, share_suffix, shortened

from mmcaam.apis.configs import load_config
from mmcaam.evaluation.tables import SHOT_COLUMNS
from mmcaam.utils.devices import has_bfloat16

# For T = 5 and 10, without DDE and with it.
_INCREMENTAL = {
    ('resnet32_lucir', 'cifar100'): (63.57, 60.95, 65.27, 62.36),
    ('resnet32_podnet', 'cifar100'): (64.70, 62.72, 65.42, 64.12),
    ('resnet18_lucir', 'imagenetsub'): (70.71, 67.60, 72.34, 70.20),
    ('resnet18_podnet', 'imagenetsub'): (75.58, 73.48, 76.71, 75.41),
    ('resnet18_lucir', 'imagenet'): (66.84, 64.17, 67.51, 65.77),
    ('resnet18_podnet', 'imagenet'): (65.59, 63.27, 66.42, 64.71),
}
PUBLISHED = (
    {
        'baselines/resnet18_cbam_nico.py': 42.46,
        'caam/resnet18_caam_nico.py': 46.62,
        'baselines/t2t7_ce_nico.py': 35.62,
        'caam/t2t7_caam_nico.py': 37.61,
        'baselines/resnet18_cbam_imagenet9.py': 94.09,
        'caam/resnet18_caam_imagenet9.py': 95.83,
        'baselines/t2t7_ce_imagenet9.py': 88.35,
        'caam/t2t7_caam_imagenet9.py': 90.01,
        'tde/resnet32_tde_cifar100lt_ir100.py': 44.1,
        'tde/resnet32_tde_cifar100lt_ir50.py': 50.3,
        'tde/resnet32_tde_cifar100lt_ir10.py': 59.6,
        'tde/resnet32_tde_cifar10lt_ir100.py': 80.6,
        'tde/resnet32_tde_cifar10lt_ir50.py': 83.6,
        'tde/resnet32_tde_cifar10lt_ir10.py': 88.5,
        'tde/resnet32_strong_cifar100lt_ir100.py': 53.2,
        'baselines/resnext50_ce_imagenetlt.py': 45.0,
        'tde/resnext50_tde_imagenetlt.py': 51.8,
        'tde/resnext50_cosine_tde_imagenetlt.py': 50.5,
        'tde/resnext50_capsule_tde_imagenetlt.py': 50.6,
    }
    | {
        f'{stem}_{data}_t{steps}.py': published
        for (base, data), figures in _INCREMENTAL.items()
        for (stem, steps), published in zip(
            product((f'baselines/{base}', f'dde/{base}_dde'), (5, 10)), figures, strict=True
        )
    }
    | {
        'baselines/resnet32_lucir_cifar100_t5_r5.py': 50.76,
        'dde/resnet32_lucir_dde_cifar100_t5_r5.py': 59.82,
        'baselines/resnet32_podnet_cifar100_t5_r5.py': 53.38,
        'dde/resnet32_podnet_dde_cifar100_t5_r5.py': 61.47,
        'baselines/resnet32_mnemonics_cifar100_t5.py': 63.34,
        'baselines/resnet32_mnemonics_cifar100_t10.py': 62.28,
        'baselines/resnet32_tpcil_cifar100_t5.py': 65.34,
        'baselines/resnet32_tpcil_cifar100_t10.py': 63.58,
        'baselines/resnet32_foster_cifar100_t5.py': 70.10,
        'pretrained/clip_lift_cifar100lt_ir100.py': 81.7,
        'pretrained/vitb16_ranpac_cifar100.py': 92.2,
        'pretrained/vitb16_fecam_cifar100.py': 85.7,
    }
)


def published_metric(config: str) -> str:
    if re.search(r'_t\d+[._]', config):
        return 'incremental/average'
    if 'vitb16' in config:
        return 'incremental/last'
    return 'context/unbiased' if 'imagenet9' in config else 'accuracy/top1'


def paper_record(config: str) -> str:
    return f'paper_{Path(config).stem}'


def at_alpha(runs: list[Run], alpha: str) -> list[Run]:
    options = (f'model.head.alpha={alpha}',)
    return [
        replace(run, work_dir=run.work_dir / f'alpha_{alpha}', options=options, weights=run) for run in runs
    ]


def main() -> None:
    parser = run_parser(__doc__, 'paper')
    parser.add_argument('configs', nargs='+', choices=PUBLISHED, metavar='CONFIG', help='below configs/')
    parser.add_argument('--compile', action='store_true', help='compile the backbone for training')
    add_speed_flags(parser)
    add_share_flag(parser)
    parser.set_defaults(seeds=[0], jobs=1)
    args = parser.parse_args()
    threads = threads_per_run(args.jobs)
    # --fast has mixed precision wherever the device does, and the record must say so.
    args.amp |= args.fast and has_bfloat16(get_device())
    settings = dict(
        amp=args.amp, threads=threads, compiled=args.compile, fast=args.fast, winograd=args.winograd
    )
    suffix = share_suffix(args.share)
    for config in args.configs:
        folder, options = args.out / f'{Path(config).stem}{suffix}', shortened(config, args.share)
        record = paper_record(config) + suffix
        runs = [Run(config, folder / f'seed_{n}', n, options, **settings) for n in args.seeds]
        finish_all([runs], args.jobs)
        cfg = load_config(runs[0].config_file)
        schedule = described(
            schedule_of(args.share) if options else f'{cfg.train_cfg.max_epochs} epochs', args, threads
        )
        shots = {name: key for name, key in SHOTS.items() if key in runs[0].metrics()}
        rows = {config: row_of(runs, {'ours': published_metric(config), **shots})}
        report(record, rows, schedule, args.record)
        alpha = cfg.model.head.get('alpha') if config.startswith('tde/') else None
        if isinstance(alpha, float) and alpha > 0:
            by_alpha = {
                'α = 0': at_alpha(runs, '0'),
                f'α = {alpha:g}, as published': runs,
                'α from validation data': at_alpha(runs, 'auto'),
            }
            finish_all(by_alpha.values(), args.jobs)
            rows = {name: row_of(tested, SHOT_COLUMNS) for name, tested in by_alpha.items()}
            report(f'{record}_alphas', rows, schedule, args.record)


if __name__ == '__main__':
    main()
