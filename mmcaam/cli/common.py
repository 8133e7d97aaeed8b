"""The flags that ``train`` and ``test`` share."""

import argparse
import os
from typing import Any


class _OptionsAction(argparse.Action):
    """mmengine's ``DictAction``, imported only when the flag is used."""

    def __call__(
        self, parser: argparse.ArgumentParser, namespace: Any, values: Any, flag: Any = None
    ) -> None:
        from mmengine.config import DictAction

        if malformed := [value for value in values if '=' not in value]:
            parser.error(f"--cfg-options takes KEY=VALUE without spaces, not '{malformed[0]}'")
        DictAction(self.option_strings, self.dest)(parser, namespace, values, flag)


def add_common_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('--work-dir', help="where to write; by default work_dirs/ and the config's name")
    parser.add_argument('--amp', action='store_true', help='use mixed precision: bfloat16 on a CPU')
    parser.add_argument('--no-pin-memory', action='store_true', help="do not pin the loaders' memory")
    parser.add_argument(
        '--cfg-options',
        nargs='+',
        action=_OptionsAction,
        metavar='KEY=VALUE',
        help='change the config, as in randomness.seed=1 or custom_hooks.0.search.shares="[.7,.3]"',
    )
    parser.add_argument(
        '--launcher',
        choices=['none', 'pytorch', 'slurm', 'mpi'],
        default='none',
        help='what started the processes',
    )
    parser.add_argument('--local_rank', '--local-rank', type=int, default=0, help='set by the launcher')


def load_with_common_arguments(args: argparse.Namespace) -> Any:
    from mmcaam.apis.configs import LOADERS, load_config

    os.environ.setdefault('LOCAL_RANK', str(args.local_rank))
    cfg = load_config(args.config, args.cfg_options, args.work_dir)
    cfg.launcher = args.launcher
    for loader in filter(None, map(cfg.get, LOADERS)):
        loader.pin_memory = loader.get('pin_memory', True) and not args.no_pin_memory
    return cfg
