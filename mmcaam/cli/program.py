import argparse
import os
import sys
from collections.abc import Sequence

from mmcaam import __version__
from mmcaam.utils.errors import UserError

from . import attention, demo, evaluate, explain, export, extend, fit, predict, sweep, test, train

COMMANDS = (fit, extend, predict, evaluate, explain, export, demo, train, test, sweep, attention)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser('mmcaam', description='Train image classifiers on biased data.')
    parser.add_argument('--version', action='version', version=__version__)
    commands = parser.add_subparsers(required=True, metavar='COMMAND')
    for module in COMMANDS:
        name = module.__name__.rpartition('.')[2]
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    args = parser.parse_args(argv)
    try:
        args.run(args)
    except UserError as error:
        if os.environ.get('MMCAAM_TRACEBACK'):
            raise
        sys.exit(f'error: {error}')
