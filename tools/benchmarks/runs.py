"""The runs behind the manual's tables."""

import contextlib
import io
import json
import multiprocessing
import os
import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import torch
from records import ROOT, Row, benchmark_parser, figure, report
from winograd import winograd

import mmcaam.cli
from mmcaam.apis.configs import load_config
from mmcaam.engine.run_directory import is_finished
from mmcaam.evaluation.tables import SHOT_COLUMNS
from mmcaam.utils.errors import bullet_list
from mmcaam.utils.messages import counted

T = TypeVar('T')
CONFIGS = ROOT / 'configs'
SHOTS = {name: key for name, key in SHOT_COLUMNS.items() if name != 'all'}
NO_CHECKPOINTS = ('default_hooks.checkpoint.interval=-1', 'default_hooks.checkpoint.save_last=False')
NO_VALIDATION = tuple(f'val_{key}=None' for key in ('dataloader', 'cfg', 'evaluator'))
SWAP = ('model.intervention.type=ContextSwap',)
NO_CONTEXT_STREAM = ('model.neck.strength=0',)
AVERAGE_POOLING = (*NO_CONTEXT_STREAM, 'model.neck.power=0')
RANDOM_PARTITION = ('stages.plain=None', 'custom_hooks.0.search.type=RandomSearch')
AMP_HELP = 'use mixed precision, which is slow on a CPU without bfloat16 instructions'


@dataclass(frozen=True)
class Run:
    """A config's training, or with ``weights`` its test on another run's model."""

    config: str
    work_dir: Path
    seed: int
    options: tuple[str, ...] = ()
    amp: bool = False
    weights: 'Run | None' = None
    # Fixed, so that the figures do not depend on --jobs.
    threads: int = 1
    compiled: bool = False
    fast: bool = False
    winograd: bool = False

    @property
    def config_file(self) -> Path:
        return CONFIGS / self.config

    def finish(self) -> None:
        if (self.work_dir / 'metrics.json').exists() if self.weights else is_finished(self.work_dir):
            return
        print(f'Running {self.work_dir}', file=sys.stderr)
        config = str(self.config_file)
        if self.weights:
            command = ['test', config, str(self.weights.work_dir / 'model.pth')]
        else:
            command = ['train', config, '--resume', *['--amp'] * self.amp, *['--fast'] * self.fast]
        command += ['--work-dir', str(self.work_dir), '--cfg-options', f'randomness.seed={self.seed}']
        if self.compiled and not self.weights:
            command.append('compile=True')
        torch.set_num_threads(self.threads)
        with (
            contextlib.redirect_stdout(io.StringIO()),
            winograd() if self.winograd else contextlib.nullcontext(),
        ):
            mmcaam.cli.main([*command, *self.options])

    def metrics(self) -> dict[str, float]:
        return json.loads((self.work_dir / 'metrics.json').read_text())


def varied(runs: Sequence[Run], name: str, options: tuple[str, ...], retrain: bool = True) -> list[Run]:
    """Train the same seeds with more options, or only test their models with them."""
    folder = re.sub(r'\W+', '_', name)
    return [
        replace(
            run,
            work_dir=run.work_dir.parents[1] / folder / run.work_dir.name,
            options=run.options + options,
            weights=None if retrain else run,
        )
        for run in runs
    ]


def first_step(run: Run) -> Run:
    """Return an incremental run without its later steps."""
    protocol = load_config(run.config_file).incremental
    count = protocol.steps[0]
    options = (f'incremental.steps=[{count}]', f'incremental.class_order={protocol.class_order[:count]}')
    return replace(run, options=run.options + options)


def run_parser(description: str | None, name: str) -> ArgumentParser:
    parser = benchmark_parser(f'{description} Finished runs are skipped.')
    parser.add_argument('--out', type=Path, default=Path('work_dirs', name))
    parser.add_argument('--seeds', type=int, nargs='+', default=[0, 1, 2])
    parser.add_argument('--jobs', type=int, default=os.cpu_count(), help='runs at a time')
    parser.add_argument('--amp', action='store_true', help=AMP_HELP)
    return parser


def add_speed_flags(parser: ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument('--fast', action='store_true', help="train.py's --fast, which suits a GPU")
    choice.add_argument(
        '--winograd',
        action='store_true',
        help='faster convolutions for a CPU without bfloat16; needs a C compiler',
    )


def add_methods_flag(parser: ArgumentParser) -> None:
    parser.add_argument('--methods', nargs='+', metavar='ROW', help='only these rows of the table')


def chosen(rows: Mapping[str, T], methods: Sequence[str] | None) -> dict[str, T]:
    """Return the rows that ``--methods`` names, or else all of them."""
    if unknown := [method for method in methods or () if method not in rows]:
        sys.exit(f'error: The table has no row {unknown[0]!r}. Its rows are:\n{bullet_list(rows, len(rows))}')
    return {method: rows[method] for method in methods or rows}


def threads_per_run(jobs: int) -> int:
    return max(torch.get_num_threads() // jobs, 1)


def finish_all(rows: Iterable[Sequence[Run]], jobs: int) -> None:
    runs = list(dict.fromkeys(run for row in rows for run in row))
    # A forked process cannot use CUDA once its parent has.
    context = multiprocessing.get_context('spawn' if torch.cuda.is_available() else None)
    with ProcessPoolExecutor(jobs, context) as pool:
        list(pool.map(Run.finish, [run for run in runs if not run.weights]))
        list(pool.map(Run.finish, [run for run in runs if run.weights]))


def row_of(runs: Sequence[Run], columns: Mapping[str, str]) -> Row:
    """Sum up one config's seeds. ``columns`` gives metric keys by heading."""
    metrics = [run.metrics() for run in runs]
    cells = {name: figure([run[key] for run in metrics if key in run]) for name, key in columns.items()}
    return Row(cells, [run.seed for run in runs], None if runs[0].options else runs[0].config)


def report_runs(
    name: str,
    rows: Mapping[str, Sequence[Run]],
    columns: Mapping[str, str],
    schedule: str,
    args: Namespace,
    in_part: bool = False,
) -> None:
    summed = {method: row_of(runs, columns) for method, runs in rows.items()}
    report(name, summed, described(schedule, args), args.record, in_part)


def described(schedule: str, args: Namespace, threads: int = 1) -> str:
    precision = 'bfloat16' if args.amp else 'single precision'
    return f'{schedule}, in {precision}, {counted(threads, "thread")} a run'
