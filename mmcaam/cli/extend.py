"""Give a model new classes, or more images of its own. The old images are not needed."""

import argparse

from .common import DATA_HELP, given
from .fit import add_training_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('model', help='a model.pth from fit or extend')
    parser.add_argument('data', help=DATA_HELP)
    add_training_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from mmcaam.apis.fitting import extend

    extend(**given(args))
