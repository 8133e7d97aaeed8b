"""Tune each method's main setting on ContextScenes' validation set, with three trials under strong bias."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from records import Row, report
from runs import NO_CHECKPOINTS, ON_VALIDATION, Run, run_parser

DIVERGED = 0.0
PENALTY = ('model.losses.penalty.loss_weight', (0.1, 1, 10, 100))
VARIANCE = ('model.losses.variance.loss_weight', (5.7e4, 5.7e5, 5.7e6, 5.7e7))
EVENNESS = ('custom_hooks.0.weighting.evenness', (0.01, 0.1, 1, 10))
RATE = ('optim_wrapper.optimizer.lr', (0.05, 0.1, 0.2, 0.4))
VIT_RATE = ('optim_wrapper.optimizer.lr', (1e-3, 3e-3, 1e-2, 3e-2))
SETTINGS = {
    'cbam': RATE,
    'caam': ('optim_wrapper.optimizer.lr', (0.0375, 0.075, 0.15, 0.3)),
    'vit': VIT_RATE,
    'vit_caam': VIT_RATE,
    'lff': ('model.losses.lff.q', (0.1, 0.4, 0.7, 1.0)),
    'jtt': ('custom_hooks.0.weighting.upweight', (2, 6, 20, 50)),
    'mixup': ('data_preprocessor.batch_augments.augments.0.alpha', (0.1, 0.4, 1.0, 4.0)),
    'irm': PENALTY,
    'rex': PENALTY,
    'unshuffle': VARIANCE,
    # RUBi has no setting of its own.
    'rubi': RATE,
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
    options = (f'{SETTINGS[method][0]}={value}', ON_VALIDATION, *NO_CHECKPOINTS)
    folder = 'caam' if 'caam' in method else 'baselines'
    return Run(f'{folder}/tiny_{method}_scenes.py', out / method / str(value), 0, options)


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
        return run.metrics()['accuracy/top1']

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
    parser = run_parser(__doc__, 'context_tuning')
    parser.add_argument('--methods', nargs='+', choices=SETTINGS, help='only these rows')
    args = parser.parse_args()
    methods = args.methods or list(SETTINGS)
    with ProcessPoolExecutor(args.jobs) as pool:
        found = pool.map(partial(tune, out=args.out), methods)
        rows = dict(zip(methods, map(_row, methods, found), strict=True))
    report('context_tuning', rows, '34 epochs, validation accuracy', args.record, bool(args.methods))


if __name__ == '__main__':
    main()
