"""Train each row of the ContextScenes table in docs/results.md, and print it. Finished runs are skipped."""

import argparse
import itertools
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from mmcaam.evaluation.tables import CONTEXT_COLUMNS, results_table

ROOT = Path(__file__).resolve().parents[2]
METHODS = {
    'CBAM': 'baselines/tiny_cbam_scenes.py',
    'CaaM as in the paper': 'caam/tiny_caam_paper_scenes.py',
    'CBAM, our sampler and swap': 'baselines/tiny_cbam_swap_scenes.py',
    'CaaM': 'caam/tiny_caam_scenes.py',
    'CBAM, our sampler and swap, masks': 'baselines/tiny_cbam_masks_scenes.py',
    'CaaM, masks': 'caam/tiny_caam_masks_scenes.py',
}
TABLES = {'strong': METHODS, 'mild': METHODS, 'unbiased': {'CBAM': METHODS['CBAM']}}


class Run(NamedTuple):
    config: str
    bias: str
    seed: int
    out: Path

    @property
    def work_dir(self) -> Path:
        return self.out / self.bias / Path(self.config).stem / f'seed_{self.seed}'

    def train(self) -> None:
        if (self.work_dir / 'model.pth').exists():
            return
        print(f'Training {self.work_dir}', file=sys.stderr)
        options = [f'{phase}_dataloader.dataset.bias={self.bias}' for phase in ('train', 'val', 'test')]
        command = [
            sys.executable,
            str(ROOT / 'tools/train.py'),
            str(ROOT / 'configs' / self.config),
            '--resume',
        ]
        command += [
            '--work-dir',
            str(self.work_dir),
            '--cfg-options',
            f'randomness.seed={self.seed}',
            *options,
        ]
        # One thread, so that the figures do not depend on --jobs.
        subprocess.run(
            command, check=True, stdout=subprocess.DEVNULL, env=os.environ | {'OMP_NUM_THREADS': '1'}
        )

    def metrics(self) -> dict[str, float]:
        return json.loads((self.work_dir / 'metrics.json').read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--out', type=Path, default=Path('work_dirs/context_scenes'))
    parser.add_argument('--seeds', type=int, nargs='+', default=[0, 1, 2])
    parser.add_argument('--jobs', type=int, default=os.cpu_count(), help='runs at a time')
    args = parser.parse_args()

    runs = {
        (bias, method): [Run(config, bias, seed, args.out) for seed in args.seeds]
        for bias, methods in TABLES.items()
        for method, config in methods.items()
    }
    with ThreadPoolExecutor(args.jobs) as pool:
        list(pool.map(Run.train, itertools.chain(*runs.values())))
    for bias, methods in TABLES.items():
        rows = {method: [run.metrics() for run in runs[bias, method]] for method in methods}
        print(f'\n{bias}:\n\n{results_table(rows, CONTEXT_COLUMNS)}')


if __name__ == '__main__':
    main()
