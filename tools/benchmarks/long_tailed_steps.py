"""Train one table of docs/results/long_tailed_steps.md, and print it. A stopped run goes on where it was."""

import re
import shutil
from argparse import Namespace
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from combined import METHODS as THREE_METHODS
from mmengine.device import get_device
from records import Record, report
from runs import (
    CONFIGS,
    NO_VALIDATION,
    SHOTS,
    Run,
    add_methods_flag,
    add_speed_flags,
    chosen,
    described,
    finish_all,
    row_of,
    run_parser,
)
from schedules import add_share_flag, schedule_of, share_suffix, shortened

from mmcaam.compat.mixed_precision import has_bfloat16
from mmcaam.engine.run_directory import is_finished
from mmcaam.evaluation.tables import INCREMENTAL_COLUMNS
from mmcaam.utils.files import write_text_atomically


@dataclass(frozen=True)
class Method:
    """A row. With ``starts_as``, its first step is the same as that other row's, and is trained once."""

    config: str
    options: tuple[str, ...] = ()
    starts_as: str | None = None

    def under(self, protocol: str) -> 'Method':
        """Take the protocol's own config, where the method has one."""
        own = self.config.replace('ordered', protocol)
        config = own if (CONFIGS / own).exists() else self.config
        return replace(self, config=config, options=(*self.options, f'incremental.class_order={protocol}'))


PROTOCOLS = ('ordered', 'shuffled')
STEP_COLUMNS = {'average': 'incremental/average', 'last': 'incremental/last', **SHOTS}
# At α = 0 this head trains and predicts as LUCIR's own, and leaves the direction that DDE's later steps need.
IDLE_DIRECTION = ('model.head.type=TDEHead', 'model.head.alpha=0')
WITHOUT_DCE = ('model.losses.classify.own_weight=1',)
LUCIRS_CLASSIFIER = (
    'model.backbone.signed=True',
    *(f'model.head.layer.{setting}' for setting in ('groups=1', 'gamma=0', 'scale=1', 'learn_scale=True')),
)
FISH_STEPS = (
    'incremental.steps=[11,4,4,4]',
    'incremental.later.lr_factor=0.3',
    'memory.type=ImageMemory',
    'memory.per_class=20',
)
# The code of Liu et al. trains on nine tenths of each class, and on crops of 8% to 100% of the padded image.
AS_RELEASED = """
pipeline = [
    dict(type='NumpyToPIL'),
    dict(type='torchvision/Pad', padding=4),
    dict(type='torchvision/RandomResizedCrop', size=32),
    dict(type='PILToNumpy'),
    dict(type='PackInputs'),
]
train_dataloader = dict(dataset=dict(share=0.9, dataset=dict(pipeline=pipeline)))
data_preprocessor = dict(augments=[dict(type='BatchRandomFlip')])
"""


def from_scratch(size: str) -> dict[str, Method]:
    def config(folder: str, name: str) -> str:
        return f'{folder}/{size}_{name}_cifar100lt_ordered.py'

    return {
        'LUCIR': Method(config('baselines', 'lucir'), IDLE_DIRECTION),
        'TDE and DDE': Method(config('combined', 'tde_dde')),
        'TDE alone': Method(config('combined', 'tde_dde'), WITHOUT_DCE, 'TDE and DDE'),
        'DDE alone': Method(config('combined', 'tde_dde'), LUCIRS_CLASSIFIER),
        'LUCIR + DDE': Method(config('dde', 'lucir_dde'), starts_as='LUCIR'),
        'LUCIR + weight scaling': Method(config('baselines', 'lucir_lws')),
        'LUCIR + GPA': Method(config('baselines', 'lucir_gpa'), IDLE_DIRECTION, 'LUCIR'),
        'PODNet + weight scaling': Method(config('baselines', 'podnet_lws')),
        'Gradient Reweighting': Method(config('baselines', 'reweighting')),
        'Gradient Reweighting + GPA': Method(
            config('baselines', 'reweighting_gpa'), starts_as='Gradient Reweighting'
        ),
    }


FISH = {
    'Cross-entropy': Method('baselines/tiny_ce_fish.py'),
    'Logit adjustment': Method('baselines/tiny_logit_adjusted_fish.py'),
    'De-confound-TDE': Method('tde/tiny_tde_fish.py'),
    "The strong recipe's loss": Method('tde/tiny_strong_fish.py'),
}
FROZEN = {
    'RanPAC without adapters': Method('pretrained/dinov2_ranpac_frozen_cifar100lt_ordered.py'),
    'Probe': Method('pretrained/dinov2_probe_cifar100lt_ordered.py'),
}
# Each table's rows, its columns, and whether it is made for each protocol.
TABLES: dict[str, tuple[dict[str, Method], Mapping[str, str], bool]] = {
    'tiny': (from_scratch('tiny'), STEP_COLUMNS, True),
    'resnet32': (from_scratch('resnet32'), STEP_COLUMNS, True),
    'dinov2': (
        FROZEN
        | {
            f'{name}, joint fit': replace(own, options=('incremental.steps=[100]',))
            for name, own in FROZEN.items()
        },
        STEP_COLUMNS,
        True,
    ),
    'fish': (FISH, {'balanced': 'accuracy/balanced', 'over images': 'accuracy/top1', **SHOTS}, False),
    'fish_steps': (
        {name: replace(own, options=FISH_STEPS) for name, own in FISH.items()}
        | {'TDE and DDE': Method('combined/tiny_tde_dde_fish_shuffled.py')},
        {'average': 'incremental/balanced_average', 'last': 'accuracy/balanced', **SHOTS},
        True,
    ),
    'balanced': (
        {
            'LwF, no exemplars': Method('baselines/tiny_lwf_cifar100.py'),
            'EWC, no exemplars': Method('baselines/tiny_ewc_cifar100.py'),
            'FOSTER': Method('baselines/tiny_foster_cifar100.py'),
            'FOSTER + DDE': Method('dde/tiny_foster_dde_cifar100.py'),
        },
        INCREMENTAL_COLUMNS,
        False,
    ),
    'imagenette': (
        {name: Method(f'combined/resnet18_{stem}_imagenette.py') for name, stem in THREE_METHODS.items()},
        INCREMENTAL_COLUMNS | {'last, rare contexts': 'context/rare'},
        False,
    ),
}


def as_released(config: str, out: Path) -> str:
    """Write a config that inherits from this one, since options cannot state a pipeline."""
    path = out.resolve() / 'as_released' / Path(config).name
    path.parent.mkdir(parents=True, exist_ok=True)
    write_text_atomically(path, f'_base_ = {str(CONFIGS / config)!r}\n{AS_RELEASED}')
    return str(path)


def copy_first_step(source: Path, target: Path) -> None:
    """A kill must leave no half of a step."""
    if not (target / 'step_0').exists():
        shutil.copytree(source / 'step_0', target / 'copied', dirs_exist_ok=True)
        (target / 'copied').rename(target / 'step_0')


def measure(name: str, table: dict[str, Method], options: tuple[str, ...], args: Namespace) -> None:
    _, columns, _ = TABLES[args.table]
    methods, threads = chosen(table, args.methods), args.threads

    def runs_of(row: str) -> list[Run]:
        method, folder = table[row], args.out / name / re.sub(r'\W+', '_', row)
        own = (*method.options, *options, *shortened(method.config, args.share))
        settings = dict(amp=args.amp, threads=threads, fast=args.fast, winograd=args.winograd)
        config = as_released(method.config, args.out) if args.as_released else method.config
        return [Run(config, folder / f'seed_{seed}', seed, own, **settings) for seed in args.seeds]

    rows = {row: runs_of(row) for row in methods}
    finish_all([runs for row, runs in rows.items() if not methods[row].starts_as], args.jobs)
    for row, method in methods.items():
        for source, run in zip(
            runs_of(method.starts_as) if method.starts_as else (), rows[row], strict=False
        ):
            if is_finished(source.work_dir / 'step_0'):
                copy_first_step(source.work_dir, run.work_dir)
    finish_all(rows.values(), args.jobs)
    summed = {row: row_of(runs, columns) for row, runs in rows.items()}
    schedule = described(schedule_of(args.share), args, threads)
    report(name, summed, schedule, args.record, in_part=bool(args.methods) and Record.path(name).exists())


def main() -> None:
    parser = run_parser(__doc__, 'long_tailed_steps')
    parser.add_argument('table', choices=TABLES)
    parser.add_argument('--protocols', nargs='+', choices=PROTOCOLS, default=PROTOCOLS)
    parser.add_argument(
        '--as-released', action='store_true', help="the authors' share of CIFAR, and their crops"
    )
    parser.add_argument('--threads', type=int, default=1, help='of each run')
    add_speed_flags(parser)
    add_methods_flag(parser)
    add_share_flag(parser)
    args = parser.parse_args()
    # --fast has mixed precision wherever the device does, and the record must say so.
    args.amp |= args.fast and has_bfloat16(get_device())
    is_cifar = args.table in ('tiny', 'resnet32')
    if args.as_released and not is_cifar:
        parser.error('--as-released is for the tables tiny and resnet32')
    # Those methods choose nothing on validation data.
    options = NO_VALIDATION * is_cifar
    suffix = '_as_released' * args.as_released + share_suffix(args.share)
    table, _, has_protocols = TABLES[args.table]
    if not has_protocols:
        measure(f'tails_{args.table}{suffix}', table, options, args)
        return
    for protocol in args.protocols:
        rows = {name: method.under(protocol) for name, method in table.items()}
        measure(f'tails_{args.table}_{protocol}{suffix}', rows, options, args)


if __name__ == '__main__':
    main()
