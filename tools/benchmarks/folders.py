"""Compare `mmcaam fit` with class-weighted logistic regression, and `extend` with one fit on all classes."""

import argparse
import contextlib
import shutil
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from image_collections import COLLECTIONS, NUM_CLASSES, draw
from sklearn.linear_model import LogisticRegression
from torch import Tensor

import mmcaam
from mmcaam.apis.predictor import Predictor
from mmcaam.engine.feature_cache import FeatureCache
from mmcaam.evaluation.tables import results_table

BIASED_SIZES = (120, 85, 60, 42, 30, 21, 15)
# With those that land there by chance, nine in ten of a class's images are in its own context.
ANY_CONTEXT_SHARE = 0.117
FIRST_CLASSES, SMALL_SIZE = 4, 64
# A class's images by number: in its own context, in any for training, and in any for the test.
TYPICAL, ANY, TEST = range(110), range(250, 290), range(290, 340)
CS = (0.01, 0.1, 1, 10, 100)


def write(folder: Path, collection: str, numbers: Sequence[Iterable[int]]) -> Path:
    for label, own in enumerate(numbers):
        for number in map(int, own):
            (folder / str(label)).mkdir(parents=True, exist_ok=True)
            draw(collection, 'report', label, number, number in TYPICAL).save(
                folder / f'{label}/{number}.png'
            )
    return folder


def biased_numbers(seed: int) -> list[list[int]]:
    rng, numbers = np.random.default_rng(seed), []
    for size in rng.permutation(BIASED_SIZES):
        anywhere = round(ANY_CONTEXT_SHARE * size)
        numbers.append([*rng.permutation(TYPICAL)[: size - anywhere], *rng.permutation(ANY)[:anywhere]])
    return numbers


def usual_features(predictor: Predictor, folder: Path) -> tuple[Tensor, list[int]]:
    """Return the backbone's own features of a folder's images, and their labels."""
    paths, cache = sorted(folder.glob('*/*.png')), FeatureCache(predictor.model, predictor.file.model)
    batches = predictor.batches(paths, 'Baseline')
    parts = [cache(predictor.model, predictor.normalized(pictures)).mixed.cpu() for _, pictures in batches]
    return torch.cat(parts), [int(path.parent.name) for path in paths]


def accuracy(model: Path, test: Path) -> float:
    return mmcaam.evaluate(model, test, model.parent / 'test')['accuracy/top1']


def compare(folder: Path, test: Path, backbone: str, seed: int) -> dict[str, float]:
    model = mmcaam.fit(folder / 'train', folder / 'run', backbone=backbone, seed=seed)
    predictor = Predictor.load(model)
    seen, unseen = (usual_features(predictor, images) for images in (folder / 'train', test))
    fits = {c: LogisticRegression(C=c, class_weight='balanced', max_iter=1000).fit(*seen) for c in CS}
    return {'fit': accuracy(model, test)} | {f'C = {c}': 100 * fit.score(*unseen) for c, fit in fits.items()}


def in_two_steps(folder: Path, test: Path, **options: Any) -> float:
    """Fit on the first classes, delete their images, and extend by the others."""
    for label in range(NUM_CLASSES):
        shutil.copytree(
            folder / f'train/{label}', folder / f'{"old" if label < FIRST_CLASSES else "new"}/{label}'
        )
    first = mmcaam.fit(folder / 'old', folder / 'first', **options)
    shutil.rmtree(folder / 'old')
    return accuracy(mmcaam.extend(first, folder / 'new', folder / 'second', seed=options['seed']), test)


def frozen_figures(out: Path, collection: str, backbone: str, seeds: Sequence[int]) -> dict[str, list[dict]]:
    test = write(out / 'test', collection, [TEST] * NUM_CLASSES)
    write(out / 'clean/train', collection, [ANY] * NUM_CLASSES)
    biased = []
    for seed in seeds:
        write(out / f'{seed}/train', collection, biased_numbers(seed))
        biased.append(compare(out / str(seed), test, backbone, seed))
    extended = in_two_steps(out / str(seeds[0]), test, backbone=backbone, seed=seeds[0])
    return {
        'Biased and long-tailed': biased,
        'Clean': [compare(out / 'clean', test, backbone, seeds[0])],
        'In two steps': [{'fit': biased[0]['fit'], 'fit and extend': extended}],
    }


def fine_tuned_figures(
    out: Path, collection: str, backbone: str, seeds: Sequence[int]
) -> dict[str, list[dict]]:
    test, runs = write(out / 'test', collection, [TEST] * NUM_CLASSES), []
    for seed in seeds:
        folder, options = out / str(seed), dict[str, Any](backbone=backbone, image_size=SMALL_SIZE, seed=seed)
        train = write(folder / 'train', collection, biased_numbers(seed))
        runs.append(
            {
                'frozen': accuracy(mmcaam.fit(train, folder / 'frozen', **options), test),
                'fit': accuracy(mmcaam.fit(train, folder / 'run', fine_tune=True, **options), test),
                'fit and extend': in_two_steps(folder, test, fine_tune=True, **options),
            }
        )
    return {'Fine-tuned': runs}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--backbone', default='facebook/dinov2-small')
    parser.add_argument('--collections', nargs='+', default=list(COLLECTIONS))
    parser.add_argument('--seeds', type=int, nargs='+', default=[0, 1, 2])
    parser.add_argument('--fine-tune', action='store_true', help=f'at {SMALL_SIZE} pixels, to suit a CPU')
    args = parser.parse_args()

    tables: dict[str, dict[str, list[dict]]] = defaultdict(dict)
    for collection in args.collections:
        measure = fine_tuned_figures if args.fine_tune else frozen_figures
        with TemporaryDirectory() as out, contextlib.redirect_stdout(sys.stderr):
            for title, runs in measure(Path(out), collection, args.backbone, args.seeds).items():
                tables[title][collection] = runs
                print(title, collection, runs)
    for title, rows in tables.items():
        keys = list(rows[args.collections[0]][0])
        rows['mean'] = [{key: fmean(run[key] for runs in rows.values() for run in runs) for key in keys}]
        print(f'\n{title}:\n\n{results_table(rows, {key: key for key in keys})}')


if __name__ == '__main__':
    main()
