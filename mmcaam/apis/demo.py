"""A plain model and CaaM on digits whose background gives them away."""

import json
from pathlib import Path

from mmcaam.engine.run_directory import METRICS_FILE
from mmcaam.evaluation.tables import CONTEXT_COLUMNS, results_table

from .configs import SHIPPED_CONFIGS, build_runner, load_config

CONFIGS = {'plain': 'baselines/tiny_cbam_digits.py', 'CaaM': 'caam/tiny_caam_digits.py'}


def run_demo(out: Path, seed: int) -> None:
    print("In training, nine in ten digits lie on stripes of their own class's colour. In the test, any can.")
    runs = {}
    for name, config in CONFIGS.items():
        print(f'Training the {name} model ({config}) ...', flush=True)
        work_dir = out / name.lower()
        options = {'randomness.seed': seed, 'log_level': 'ERROR'}
        build_runner(load_config(SHIPPED_CONFIGS / config, options, work_dir)).train()
        runs[name] = [json.loads((work_dir / METRICS_FILE).read_text())]
    gain = runs['CaaM'][0]['accuracy/top1'] - runs['plain'][0]['accuracy/top1']
    print(f'\nTest accuracy in percent:\n\n{results_table(runs, CONTEXT_COLUMNS)}\n')
    print(f'CaaM against the plain model: {gain:+.1f} points. Models and metrics are in {out}.')
