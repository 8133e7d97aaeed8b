"""Screen ideas for the strong long-tail recipe on the tiny network, scored on validation data."""

from records import Row, figure, report
from runs import CONFIGS, described, run_parser

from mmcaam.apis.configs import load_config
from mmcaam.apis.sweep import Run, finish_all

CONFIG = CONFIGS / 'tde/resnet32_strong_cifar100lt_ir100.py'
EPOCHS = 30
PIPELINE, DECAY = 'train_dataloader.dataset.dataset.pipeline', 'optim_wrapper.optimizer.weight_decay'
START = {
    'model.backbone.depth': 8,
    'model.backbone.stem_stride': 2,
    'model.head.layer.scale': 16,
    'model.losses.balanced.smoothing': 0,
    'train_cfg.max_epochs': EPOCHS,
    'train_dataloader.num_workers': 0,
    'default_hooks.checkpoint.interval': EPOCHS,
    PIPELINE: [],
    DECAY: 2e-3,
}
IDEAS: dict[str, dict] = {
    'Start: weight decay 0.002, scale 16, crops and flips': {},
    'Weight decay 0.0005': {DECAY: 5e-4},
    'Weight decay 0.005': {DECAY: 5e-3},
    'Scale 32': {'model.head.layer.scale': 32},
    'Label smoothing 0.1': {'model.losses.balanced.smoothing': 0.1},
    'Linear classifier': {'model.head.layer': dict(_delete_=True, type='LinearLayer'), 'model.head.alpha': 0},
    'RandAugment and Cutout': {PIPELINE: load_config(CONFIG).to_dict()['train_pipeline']},
}


def main() -> None:
    parser = run_parser(__doc__, 'strong_screen')
    parser.set_defaults(seeds=[0], jobs=1)
    args = parser.parse_args()
    shared = START | ({'optim_wrapper.type': 'AmpOptimWrapper'} if args.amp else {})
    rows = {}
    for name, changes in IDEAS.items():
        folder = args.out / '_'.join(name.lower().replace(':', '').split()[:3])
        kept = {key: value for key, value in shared.items() if key.rpartition('.')[0] not in changes}
        rows[name] = [
            Run(
                CONFIG,
                kept | changes | {'randomness.seed': seed},
                folder / f'seed_{seed}',
                on_validation=True,
            )
            for seed in args.seeds
        ]
    every_run = [run for runs in rows.values() for run in runs]
    for run in every_run:
        run.check()
    finish_all(every_run, args.jobs)
    scores = {name: [run.metrics()['accuracy/balanced'] for run in runs] for name, runs in rows.items()}
    table = {name: Row({'balanced accuracy': figure(own)}, args.seeds) for name, own in scores.items()}
    report('strong_screen', table, described(f'{EPOCHS} epochs, on validation data', args), args.record)


if __name__ == '__main__':
    main()
