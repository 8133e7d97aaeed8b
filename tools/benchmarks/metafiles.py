"""OpenMMLab's model index: every shipped config, with the figures that were recorded for it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import yaml
from paper import PUBLISHED, paper_record, published_metric
from records import ROOT, Record

NOTICE = '# Written by tools/benchmarks/pages.py.\n'
COLLECTIONS = {
    'caam': ('CaaM', 'Causal Attention for Unbiased Visual Recognition', '2108.08782'),
    'tde': (
        'De-confound-TDE',
        'Long-Tailed Classification by Keeping the Good and Removing the Bad Momentum Causal Effect',
        '2009.12991',
    ),
    'dde': ('DDE', 'Distilling Causal Effect of Data in Class-Incremental Learning', '2103.01737'),
    'combined': ('CaaM, TDE and DDE', None, None),
    'pretrained': ('Pretrained networks', None, None),
    'baselines': ('mmcaam baselines', None, None),
}
TOP1, AVERAGE, LAST = 'Top 1 Accuracy', 'Average Incremental Accuracy', 'Last Incremental Accuracy'
METRICS = {
    'accuracy/top1': TOP1,
    'incremental/average': AVERAGE,
    'incremental/last': LAST,
    'context/unbiased': 'Unbiased Accuracy',
}


@dataclass(frozen=True)
class Source:
    """A record's column that holds the figures of shipped configs.

    Args:
        configs: The config of each row, for a run that changed only what leaves the figure as it is, such as
            its checkpoints. By default, the rows that name their config count.
        change: How the runs differ from their configs. The model index leaves such figures out.
    """

    record: str
    dataset: str
    metric: str
    column: str
    configs: dict[str, str] = field(default_factory=dict)
    change: str = ''


@dataclass(frozen=True)
class Measured:
    record: str
    dataset: str
    metric: str
    cell: dict[str, float]
    change: str


def _named(pattern: str, stems: dict[str, str]) -> dict[str, str]:
    return {row: pattern.format(stem) for row, stem in stems.items()}


SAMPLER, DINOV2_STEPS = '+ sampler, on the learned partition', 'pretrained/dinov2_{}_cifar100.py'
TAIL_CONFIGS = {
    'LUCIR': 'baselines/{size}_lucir_cifar100lt_{protocol}.py',
    'LUCIR + weight scaling': 'baselines/{size}_lucir_lws_cifar100lt_{protocol}.py',
    'TDE and DDE': 'combined/{size}_tde_dde_cifar100lt_{protocol}.py',
}


def _tail_sources(size: str, suffix: str = '', change: str = '') -> Iterator[Source]:
    """Long-tailed steps: in each protocol, the recorded rows that have a config of their own."""
    for protocol in ('ordered', 'shuffled'):
        record = f'tails_{size}_{protocol}{suffix}'
        named = {
            row: TAIL_CONFIGS[row].format(size=size, protocol=protocol)
            for row in TAIL_CONFIGS.keys() & Record.load(record).rows
        }
        configs = {row: config for row, config in named.items() if (ROOT / 'configs' / config).exists()}
        yield Source(record, 'CIFAR-100-LT', AVERAGE, 'average', configs, change)


TDE_CIFAR10 = 'tde/resnet32_tde_cifar10lt_ir100.py'
# A config takes its figure from the first source that has one.
SOURCES = (
    Source('context_scenes', 'ContextScenes', TOP1, 'strong bias'),
    Source('context_networks_scenes', 'ContextScenes', TOP1, 'strong bias'),
    Source('context_paper_scenes', 'ContextScenes', TOP1, 'strong bias'),
    Source('context_imagenette_strong', 'ImagenetteContexts', TOP1, 'over images'),
    Source('context_imagenette_mild', 'ImagenetteContexts', TOP1, 'over images'),
    Source('long_tail', 'CIFAR-100-LT', TOP1, 'all'),
    Source('long_tail_skewed', 'CIFAR-100-LT', TOP1, 'all'),
    Source('incremental', 'CIFAR-100', AVERAGE, 'average'),
    Source('incremental_budgets', 'CIFAR-100', AVERAGE, 'average'),
    *_tail_sources('tiny'),
    Source('tails_balanced', 'CIFAR-100', AVERAGE, 'average'),
    Source('tails_fish', 'Fish4Knowledge', 'Balanced Accuracy', 'balanced'),
    Source(
        'tails_fish_steps_shuffled',
        'Fish4Knowledge',
        f'Balanced {AVERAGE}',
        'average',
        {'TDE and DDE': 'combined/tiny_tde_dde_fish_shuffled.py'},
    ),
    Source(
        'tails_dinov2_ordered',
        'CIFAR-100-LT',
        AVERAGE,
        'average',
        _named(
            'pretrained/dinov2_{}_cifar100lt_ordered.py',
            {'RanPAC without adapters': 'ranpac_frozen', 'Probe': 'probe'},
        ),
    ),
    Source('combined', 'ContextScenes', AVERAGE, 'average'),
    Source('tails_imagenette', 'ImagenetteContexts', AVERAGE, 'average'),
    Source(
        'context_scenes',
        'ContextScenes',
        TOP1,
        'mild bias',
        {'CBAM': 'baselines/tiny_cbam_scenes_mild.py', 'CaaM': 'caam/tiny_caam_scenes_mild.py'},
    ),
    Source(
        'context_recipe_scenes',
        'ContextScenes',
        TOP1,
        'strong bias',
        {SAMPLER: 'baselines/tiny_cbam_swap_scenes.py'},
    ),
    Source(
        'context_photos_office',
        'Office-Caltech',
        TOP1,
        'all',
        {
            'Plain': 'baselines/resnet18_ce_office.py',
            '+ context stream: CaaM': 'caam/resnet18_caam_office.py',
            'Learned CaaM neck': 'caam/resnet18_caam_neck_office.py',
            "`fit`'s closed form": 'caam/resnet18_caam_probe_office.py',
        },
    ),
    Source(
        'context_photos_bar',
        'BAR',
        TOP1,
        'over images',
        {'Plain': 'baselines/resnet18_ce_bar.py', SAMPLER: 'caam/resnet18_caam_bar.py'},
    ),
    Source(
        'pretrained_long_tail',
        'CIFAR-100-LT',
        TOP1,
        'all',
        _named(
            'pretrained/dinov2_{}_cifar100lt_ir100.py',
            {
                'Plain probe': 'probe',
                'Probe, logits adjusted': 'adjusted_probe',
                'Probe with TDE': 'tde_probe',
                'LIFT': 'lift',
                'LIFT + TDE': 'lift_tde',
            },
        ),
    ),
    Source(
        'pretrained_steps',
        'CIFAR-100',
        LAST,
        'last',
        _named(
            DINOV2_STEPS,
            {'SimpleCIL': 'simplecil', 'FeCAM': 'fecam', 'RanPAC without adapters': 'ranpac_frozen'},
        ),
    ),
    Source(
        'pretrained_small_steps',
        'CIFAR-100',
        LAST,
        'last',
        _named(
            DINOV2_STEPS,
            {
                'APER': 'aper',
                'RanPAC': 'ranpac',
                "RanPAC without adapters, after CaaM's neck": 'caam_ranpac',
                'LUCIR on adapters': 'lucir',
                'LUCIR + DDE on adapters': 'lucir_dde',
            },
        ),
        change='on 20 classes',
    ),
    Source(
        'shortened_steps',
        'CIFAR-100',
        AVERAGE,
        'average',
        {
            'LUCIR': 'baselines/resnet32_lucir_cifar100_t5_r5.py',
            'LUCIR + DDE': 'dde/resnet32_lucir_dde_cifar100_t5_r5.py',
        },
        change='in 40 epochs a step',
    ),
    Source(
        'paper_resnet32_tde_cifar10lt_ir100_at_25',
        'CIFAR-10-LT',
        TOP1,
        'ours',
        {TDE_CIFAR10: TDE_CIFAR10},
        change='in 50 epochs',
    ),
    *_tail_sources('resnet32', '_as_released_at_12_5', "in 20 epochs a step, on the authors' crops"),
)
PAPER_DATA = {
    'nico': 'NICO',
    'imagenet9': 'ImageNet-9',
    'cifar100lt': 'CIFAR-100-LT',
    'cifar10lt': 'CIFAR-10-LT',
    'imagenetlt': 'ImageNet-LT',
    'cifar100': 'CIFAR-100',
    'imagenetsub': 'ImageNet-Sub',
    'imagenet': 'ImageNet-1k',
}


def _paper_sources() -> Iterator[Source]:
    for config in PUBLISHED:
        if Record.path(paper_record(config)).exists():
            dataset = next(PAPER_DATA[word] for word in Path(config).stem.split('_') if word in PAPER_DATA)
            yield Source(paper_record(config), dataset, METRICS[published_metric(config)], 'ours')


def measured_configs() -> dict[str, Measured]:
    """Return the figure of each config that has one, by its path below ``configs``."""
    measured: dict[str, Measured] = {}
    for source in (*_paper_sources(), *SOURCES):
        rows = Record.load(source.record).rows
        configs = source.configs or {name: row.config for name, row in rows.items() if row.config}
        for name, config in configs.items():
            cell = rows[name].cells[source.column]
            assert isinstance(cell, dict)
            measured.setdefault(
                config, Measured(source.record, source.dataset, source.metric, cell, source.change)
            )
    return measured


def _results(own: Measured | None) -> dict:
    if own is None or own.change:
        return {}
    metrics = {own.metric: own.cell['mean']}
    return {'Results': [{'Task': 'Image Classification', 'Dataset': own.dataset, 'Metrics': metrics}]}


def metafiles() -> dict[Path, str]:
    measured = measured_configs()
    contents: dict[str, dict] = {}
    for folder, (name, title, arxiv) in COLLECTIONS.items():
        paper = {'Paper': {'Title': title, 'URL': f'https://arxiv.org/abs/{arxiv}'}} if title else {}
        models = [
            {'Name': path.stem, 'In Collection': name, 'Config': f'configs/{folder}/{path.name}'}
            | _results(measured.get(f'{folder}/{path.name}'))
            for path in sorted((ROOT / 'configs' / folder).glob('*.py'))
        ]
        collection = {'Name': name, **paper, 'README': f'configs/{folder}/README.md'}
        contents[f'configs/{folder}/metafile.yml'] = {'Collections': [collection], 'Models': models}
    contents['model-index.yml'] = {'Import': list(contents)}
    return {ROOT / path: NOTICE + yaml.safe_dump(own, sort_keys=False) for path, own in contents.items()}
