"""Build our CaaM recipe up part by part on ContextScenes, and try it on other networks."""

from argparse import Namespace

from context_scenes import COLUMNS, METHODS, runs_of
from runs import (
    AVERAGE_POOLING,
    NO_CONTEXT_STREAM,
    RANDOM_PARTITION,
    SWAP,
    Run,
    finish_all,
    report_runs,
    run_parser,
    varied,
)

FOCUS = ('model.neck.type=FocusedPooling', 'model.backbone.out_indices=(0,1)')
# With one CaaM block, the causal stream is CBAM's. A single cross-entropy takes CBAM's rate.
NO_CONFOUNDER = ('model.losses.mixed=None', 'model.head.with_mixed=False', 'optim_wrapper.optimizer.lr=0.2')
NETWORKS = {
    'CBAM': METHODS['CBAM'],
    'CBAM, CaaM neck': 'caam/tiny_caam_neck',
    'CaaM as in the paper': 'caam/tiny_caam_paper',
    'ViT': 'baselines/tiny_vit',
    'ViT-CaaM': 'caam/tiny_vit_caam',
}


def ablation(args: Namespace) -> dict[str, list[Run]]:
    cbam, caam = (runs_of(METHODS[name], 'strong', args) for name in ('CBAM', 'CaaM'))
    focused = varied(runs_of('baselines/tiny_cbam_swap', 'strong', args), 'focused', FOCUS)
    return {
        'CBAM': cbam,
        '+ swap': varied(cbam, 'swap', SWAP),
        '+ sampler, on the learned partition': varied(focused, 'average', AVERAGE_POOLING, retrain=False),
        '+ focus': varied(focused, 'no context stream', NO_CONTEXT_STREAM, retrain=False),
        '+ context stream': focused,
        '+ invariant loss': varied(caam, 'no confounder', NO_CONFOUNDER),
        '+ confounder stream: CaaM': caam,
        'CaaM, random partition': varied(caam, 'random', (*RANDOM_PARTITION, 'train_cfg.max_epochs=34')),
    }


def main() -> None:
    parser = run_parser(__doc__, 'context_scenes')
    parser.add_argument('--networks', action='store_true', help='the other networks, not the parts')
    args = parser.parse_args()
    if args.networks:
        name, rows = (
            'context_networks',
            {row: runs_of(stem, 'strong', args) for row, stem in NETWORKS.items()},
        )
    else:
        name, rows = 'context_ablations', ablation(args)
    finish_all(rows.values(), args.jobs)
    report_runs(name, rows, COLUMNS['strong'], '34 epochs', args)


if __name__ == '__main__':
    main()
