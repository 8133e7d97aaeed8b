"""The runs behind the tables in docs/results.md."""

import argparse
import contextlib
import io
import json
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import torch

import mmcaam.cli
from mmcaam.evaluation.tables import results_table

CONFIGS = Path(__file__).resolve().parents[2] / 'configs'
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

    def finish(self) -> None:
        if (self.work_dir / ('metrics.json' if self.weights else 'model.pth')).exists():
            return
        print(f'Running {self.work_dir}', file=sys.stderr)
        config = str(CONFIGS / self.config)
        if self.weights:
            command = ['test', config, str(self.weights.work_dir / 'model.pth')]
        else:
            command = ['train', config, '--resume', *(['--amp'] if self.amp else [])]
        command += ['--work-dir', str(self.work_dir), '--cfg-options', f'randomness.seed={self.seed}']
        # One thread, so that the figures do not depend on --jobs.
        torch.set_num_threads(1)
        with contextlib.redirect_stdout(io.StringIO()):
            mmcaam.cli.main([*command, *self.options])

    def metrics(self) -> dict[str, float]:
        return json.loads((self.work_dir / 'metrics.json').read_text())


def run_parser(description: str | None, name: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=f'{description} Finished runs are skipped.')
    parser.add_argument('--out', type=Path, default=Path('work_dirs', name))
    parser.add_argument('--seeds', type=int, nargs='+', default=[0, 1, 2])
    parser.add_argument('--jobs', type=int, default=os.cpu_count(), help='runs at a time')
    parser.add_argument('--amp', action='store_true', help=AMP_HELP)
    return parser


def finish_all(rows: Iterable[Sequence[Run]], jobs: int) -> None:
    runs = list(dict.fromkeys(run for row in rows for run in row))
    with ProcessPoolExecutor(jobs) as pool:
        list(pool.map(Run.finish, [run for run in runs if not run.weights]))
        list(pool.map(Run.finish, [run for run in runs if run.weights]))


def print_table(title: str, rows: Mapping[str, Sequence[Run]], columns: Mapping[str, str]) -> None:
    figures = {name: [run.metrics() for run in runs] for name, runs in rows.items()}
    print(f'\n{title}:\n\n{results_table(figures, columns)}')
