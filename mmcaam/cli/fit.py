"""Train a classifier on a folder of images, or on a CSV list of them."""

import argparse

from .common import add_data, given


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data(parser)
    add_training_arguments(parser)
    parser.add_argument('--method', help='plain, caam, tde, caam+tde, or by default auto')
    parser.add_argument('--strength', type=float, help='how much to do against backgrounds; 1 by default')
    parser.add_argument('--backbone', help='a timm or Hugging Face name, or a path; DINOv2-small by default')
    parser.add_argument('--image-size', type=int, help="the edge that images get; by default the backbone's")
    parser.add_argument('--fine-tune', action='store_true', help='train the backbone too, which needs a GPU')


def add_training_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('--out', required=True, help='a new folder for model.pth and report.html')
    parser.add_argument(
        '--val', metavar='DATA', help='labelled images from real use, to choose and calibrate on'
    )
    parser.add_argument('--prior', help="the class balance in use: balanced, train, or as in 'cat=3,dog=1'")
    parser.add_argument(
        '--exemplars', type=int, help='what extend gets of a class: 1000 features, or 20 images if fine-tuned'
    )
    parser.add_argument('--epochs', type=int, help='the length of fine-tuning; 10 by default')
    parser.add_argument('--seed', type=int, help='0 by default')
    parser.add_argument('--resume', action='store_true', help='continue the same command after a stop')


def run(args: argparse.Namespace) -> None:
    from mmcaam.apis.fitting import fit

    fit(**given(args))
