"""Time an incremental step with and without DDE, or else its neighbour search. Needs a quiet machine."""

import resource
import shutil
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import torch
from records import Row, benchmark_parser, report
from runs import AMP_HELP, Run, described

from mmcaam.causal.distillation import find_neighbours

METHODS = {
    'LUCIR': 'baselines/tiny_lucir',
    'LUCIR + DDE': 'dde/tiny_lucir_dde',
    'LUCIR + DDE, exact form': 'dde/tiny_lucir_dde_exact',
}
# The tiny configs' first two steps. The first is not timed, so one epoch will do for it.
OPTIONS = (
    'incremental.steps=[20,4]',
    f'incremental.class_order={list(range(24))}',
    'train_cfg.max_epochs=1',
    'incremental.later.train_cfg.max_epochs=12',
)


def time_steps(folder: Path, rounds: int, amp: bool) -> dict[str, Row]:
    """The second step lasts from the first one's ``model.pth`` to its own, with its passes, fit and test."""
    seconds: dict[str, list[float]] = {name: [] for name in METHODS}
    for _ in range(rounds):
        for name, config in METHODS.items():
            work_dir = folder / name
            Run(f'{config}_cifar100.py', work_dir, 0, OPTIONS, amp).finish()
            first, second = (
                path.stat().st_mtime for path in (work_dir / 'step_0/model.pth', work_dir / 'model.pth')
            )
            seconds[name].append(second - first)
            shutil.rmtree(work_dir)
    return {
        name: Row(
            {
                'median (s)': f'{median(times):.1f}',
                'range (s)': f'{min(times):.1f} to {max(times):.1f}',
                'times LUCIR': f'{median(times) / median(seconds["LUCIR"]):.2f}',
            }
        )
        for name, times in seconds.items()
    }


def measure_search() -> None:
    features, start = torch.randn(100_000, 512), time.perf_counter()
    find_neighbours(features, len(features), 10, 'nearest')
    # Linux reports kibibytes.
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(f'100,000 features of width 512: {time.perf_counter() - start:.0f} s, {peak:.2f} GB in all')


def main() -> None:
    parser = benchmark_parser(__doc__)
    parser.add_argument('--rounds', type=int, default=3, help='times that each method is timed, in turn')
    parser.add_argument('--amp', action='store_true', help=AMP_HELP)
    parser.add_argument('--search', action='store_true', help='measure only the search, on 100,000 features')
    args = parser.parse_args()
    if args.search:
        measure_search()
        return
    with TemporaryDirectory() as folder:
        rows = time_steps(Path(folder), args.rounds, args.amp)
    report('dde_cost', rows, described('12 epochs', args), args.record)


if __name__ == '__main__':
    main()
