"""Train a plain model and CaaM on biased digits, then run fit, extend and predict. Needs no download."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        '--out', type=Path, default=Path('work_dirs/demo'), help='where to write; %(default)s by default'
    )
    parser.add_argument('--seed', type=int, default=0, help='the training seed')


def run(args: argparse.Namespace) -> None:
    from mmcaam.apis.demo import run_demo

    run_demo(args.out, args.seed)
