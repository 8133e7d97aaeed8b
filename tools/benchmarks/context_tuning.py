"""Tune each baseline's main setting on ContextScenes' validation set, with three trials under strong bias."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from records import Row, report
from runs import Run, run_parser

DIVERGED = 0.0
PENALTY = ('model.losses.penalty.loss_weight', (0.1, 1, 10, 100))
VARIANCE = ('model.losses.variance.loss_weight', (5e2, 5e3, 5e4, 5e5))
EVENNESS = ('custom_hooks.0.weighting.evenness', (0.01, 0.1, 1, 10))
SETTINGS = {
    'jtt': ('custom_hooks.0.weighting.upweight', (2, 6, 20, 50)),
    'mixup': ('data_preprocessor.batch_augments.augments.0.alpha', (0.1, 0.4, 1.0, 4.0)),
    'irm': PENALTY,
    'rex': PENALTY,
    'unshuffle': VARIANCE,
    # RUBi has no setting of its own.
    'rubi': ('optim_wrapper.optimizer.lr', (0.05, 0.1, 0.2, 0.4)),
    'rebias': ('model.losses.rebias.loss_weight', (0.1, 1, 10, 100)),
    'cutout': ('train_dataloader.dataset.pipeline.0.shape', (4, 8, 12, 16)),
    'crlr': EVENNESS,
    'dwr': EVENNESS,
    'dvd': EVENNESS,
    'groupdro': ('model.losses.classify.step_size', (1e-4, 1e-3, 1e-2, 1e-1)),
    'irm_true': PENALTY,
    'rex_true': PENALTY,
    'unshuffle_true': VARIANCE,
}


def trial(method: str, value: float, out: Path) -> Run:
    options = (f'{SETTINGS[method][0]}={value}',)
    return Run(f'baselines/tiny_{method}_scenes.py', out / method / str(value), 0, options)


def tune(method: str, out: Path) -> dict[float, float]:
    """Try the two middle values, and then the outer one on the better side."""

    def accuracy(value: float) -> float:
        run = trial(method, value, out)
        try:
            run.finish()
        except SystemExit as stop:
            if 'NaN or infinite' not in str(stop):
                raise
            return DIVERGED
        return run.validation_accuracy()

    lowest, low, high, highest = SETTINGS[method][1]
    found = {value: accuracy(value) for value in (low, high)}
    outer = highest if found[high] > found[low] else lowest
    return dict(sorted((found | {outer: accuracy(outer)}).items()))


def _row(method: str, found: dict[float, float]) -> Row:
    said = {value: 'diverged' if score == DIVERGED else f'{score:.1f}' for value, score in found.items()}
    trials = {f'trial {n}': f'{value:g}: {said[value]}' for n, value in enumerate(found, 1)}
    setting = SETTINGS[method][0].rpartition('.')[2]
    return Row({'setting': f'`{setting}`', **trials, 'chosen': f'{max(found, key=found.__getitem__):g}'}, [0])


def main() -> None:
    args = run_parser(__doc__, 'context_tuning').parse_args()
    with ProcessPoolExecutor(args.jobs) as pool:
        rows = dict(
            zip(SETTINGS, map(_row, SETTINGS, pool.map(partial(tune, out=args.out), SETTINGS)), strict=True)
        )
    report('context_tuning', rows, '34 epochs, validation accuracy', args.record)


if __name__ == '__main__':
    main()
