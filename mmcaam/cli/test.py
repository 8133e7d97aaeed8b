"""Test a checkpoint or a model.pth, with the flags of mmpretrain's tools/test.py."""

import argparse

from mmcaam.utils.errors import UserError

from .common import add_common_arguments, load_with_common_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('config', help='the config file')
    parser.add_argument('checkpoint', help='a checkpoint or a model.pth')
    parser.add_argument(
        '--out', help='a file for the predictions (.pkl), or the metrics (.json, .yaml, .pkl)'
    )
    parser.add_argument('--out-item', choices=['metrics', 'pred'], help='what --out gets; by default pred')
    parser.add_argument('--show-dir', help='a folder for images with their predictions')
    parser.add_argument('--show', action='store_true', help='show those images in a window')
    parser.add_argument('--interval', type=int, default=1, help='show one image in this many')
    parser.add_argument('--wait-time', type=float, default=2, help='seconds for each window')
    parser.add_argument(
        '--tta', action='store_true', help="average over the config's tta_pipeline, or over a flip"
    )
    add_common_arguments(parser)


def run(args: argparse.Namespace) -> None:
    if args.out_item and not args.out:
        raise UserError('--out-item says what to write to --out. Give --out too.')
    from mmcaam.apis.testing import run_test, show_predictions, use_test_time_augmentation

    cfg = load_with_common_arguments(args)
    cfg.load_from = args.checkpoint
    if args.amp:
        cfg.merge_from_dict({'test_cfg.fp16': True})
    if args.show or args.show_dir:
        show_predictions(cfg, args.show, args.show_dir, args.interval, args.wait_time)
    if args.tta:
        use_test_time_augmentation(cfg)
    run_test(cfg, args.out, args.out_item or 'pred')
