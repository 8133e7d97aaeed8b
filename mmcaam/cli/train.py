"""Train a config, with the flags of mmpretrain's tools/train.py."""

import argparse

from mmcaam.utils.errors import UserError

from .common import add_common_arguments, load_with_common_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('config', help='the config file')
    parser.add_argument(
        '--resume',
        nargs='?',
        const='auto',
        metavar='CHECKPOINT',
        help='continue, by default from the latest checkpoint',
    )
    parser.add_argument('--no-validate', action='store_true', help='do not validate during training')
    parser.add_argument(
        '--auto-scale-lr', action='store_true', help='scale the learning rate to the batch size'
    )
    parser.add_argument(
        '--no-persistent-workers', action='store_true', help='start new workers in each epoch'
    )
    parser.add_argument(
        '--fast',
        action='store_true',
        help='compile each iteration whole, with bfloat16 and a fused optimiser',
    )
    add_common_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from mmcaam.apis.configs import LOADERS, build_runner

    cfg = load_with_common_arguments(args)
    if args.no_validate:
        cfg.val_cfg = cfg.val_dataloader = cfg.val_evaluator = None
    if args.amp:
        cfg.merge_from_dict({'optim_wrapper.type': 'AmpOptimWrapper'})
    if args.fast:
        cfg.fast_iterations = True
    if args.resume == 'auto':
        # Not True: that would make the config's starting weights a checkpoint to resume from.
        cfg.resume = 'auto'
    elif args.resume:
        cfg.resume, cfg.load_from = True, args.resume
    if args.auto_scale_lr:
        if not cfg.get('auto_scale_lr'):
            raise UserError('--auto-scale-lr needs auto_scale_lr = dict(base_batch_size=...) in the config.')
        cfg.auto_scale_lr.enable = True
    for loader in filter(None, map(cfg.get, LOADERS)) if args.no_persistent_workers else ():
        loader.persistent_workers = False
    build_runner(cfg).train()
