"""Draw where models look in random test images, one model under the other."""

import argparse
from pathlib import Path

from .common import add_cfg_options, parse_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('config', help='the config whose test set is shown')
    parser.add_argument('models', nargs='+', type=Path, metavar='MODEL', help='a model.pth')
    parser.add_argument('--out', type=Path, required=True, help='the picture: .png, .jpg, .pdf or .svg')
    parser.add_argument('--names', nargs='+', help="the models' names; by default their folders'")
    parser.add_argument('--count', type=int, default=8, help='the number of images; %(default)s by default')
    parser.add_argument('--seed', type=int, default=0, help='chooses the images')
    add_cfg_options(parser, 'change the config')


def run(args: argparse.Namespace) -> None:
    from mmcaam.apis.attention import compare_attention
    from mmcaam.apis.configs import load_config

    names = args.names or [path.resolve().parent.name for path in args.models]
    cfg = load_config(args.config, parse_options(args.cfg_options))
    compare_attention(cfg, args.models, names, args.out, args.count, args.seed)
    print(f'Wrote {args.out}')
