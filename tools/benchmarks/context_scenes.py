"""Train each row of the ContextScenes tables in docs/results.md, and print them."""

from pathlib import Path

from runs import Run, finish_all, print_table, run_parser

from mmcaam.evaluation.tables import CONTEXT_COLUMNS

METHODS = {
    'CBAM': 'baselines/tiny_cbam_scenes.py',
    'CaaM as in the paper': 'caam/tiny_caam_paper_scenes.py',
    'CBAM, our sampler and swap': 'baselines/tiny_cbam_swap_scenes.py',
    'CaaM': 'caam/tiny_caam_scenes.py',
    'CBAM, our sampler and swap, masks': 'baselines/tiny_cbam_masks_scenes.py',
    'CaaM, masks': 'caam/tiny_caam_masks_scenes.py',
}
TABLES = {'strong': METHODS, 'mild': METHODS, 'unbiased': {'CBAM': METHODS['CBAM']}}


def main() -> None:
    args = run_parser(__doc__, 'context_scenes').parse_args()

    def row(config: str, bias: str) -> list[Run]:
        options = tuple(f'{phase}_dataloader.dataset.bias={bias}' for phase in ('train', 'val', 'test'))
        folder = args.out / bias / Path(config).stem
        return [Run(config, folder / f'seed_{seed}', seed, options, args.amp) for seed in args.seeds]

    tables = {
        bias: {name: row(config, bias) for name, config in methods.items()}
        for bias, methods in TABLES.items()
    }
    finish_all((runs for rows in tables.values() for runs in rows.values()), args.jobs)
    for bias, rows in tables.items():
        print_table(bias, rows, CONTEXT_COLUMNS)


if __name__ == '__main__':
    main()
