"""OpenMMLab's model index: every shipped config, with the figures that were recorded for it."""

from collections import defaultdict
from pathlib import Path

import yaml
from paper import PUBLISHED, paper_record, published_metric
from records import ROOT, Record, Row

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
TOP1, AVERAGE = 'Top 1 Accuracy', 'Average Incremental Accuracy'
METRICS = {
    'accuracy/top1': TOP1,
    'incremental/average': AVERAGE,
    'incremental/last': 'Last Incremental Accuracy',
    'context/unbiased': 'Unbiased Accuracy',
}
# Each record's data set, and the metric that one of its columns holds.
SOURCES = {
    'context_scenes': ('ContextScenes', TOP1, 'strong bias'),
    'context_networks_scenes': ('ContextScenes', TOP1, 'strong bias'),
    'context_imagenette_strong': ('ImagenetteContexts', TOP1, 'over images'),
    'context_imagenette_mild': ('ImagenetteContexts', TOP1, 'over images'),
    'long_tail': ('CIFAR-100-LT', TOP1, 'all'),
    'incremental': ('CIFAR-100', AVERAGE, 'average'),
    'incremental_budgets': ('CIFAR-100', AVERAGE, 'average'),
    'combined': ('ContextScenes', AVERAGE, 'average'),
}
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


def _result(row: Row, dataset: str, metric: str, column: str) -> dict:
    cell = row.cells[column]
    assert isinstance(cell, dict)
    return {'Task': 'Image Classification', 'Dataset': dataset, 'Metrics': {metric: cell['mean']}}


def _results() -> dict[str | None, list[dict]]:
    sources = dict(SOURCES)
    for config in PUBLISHED:
        if Record.path(paper_record(config)).exists():
            dataset = next(PAPER_DATA[word] for word in Path(config).stem.split('_') if word in PAPER_DATA)
            sources[paper_record(config)] = (dataset, METRICS[published_metric(config)], 'ours')
    results: dict[str | None, list[dict]] = defaultdict(list)
    for name, source in sources.items():
        for row in Record.load(name).rows.values():
            if (result := _result(row, *source)) not in results[row.config]:
                results[row.config].append(result)
    return results


def metafiles() -> dict[Path, str]:
    results = _results()
    contents: dict[str, dict] = {}
    for folder, (name, title, arxiv) in COLLECTIONS.items():
        paper = {'Paper': {'Title': title, 'URL': f'https://arxiv.org/abs/{arxiv}'}} if title else {}
        models = [
            {'Name': path.stem, 'In Collection': name, 'Config': f'configs/{folder}/{path.name}'}
            | ({'Results': own} if (own := results[f'{folder}/{path.name}']) else {})
            for path in sorted((ROOT / 'configs' / folder).glob('*.py'))
        ]
        collection = {'Name': name, **paper, 'README': f'configs/{folder}/README.md'}
        contents[f'configs/{folder}/metafile.yml'] = {'Collections': [collection], 'Models': models}
    contents['model-index.yml'] = {'Import': list(contents)}
    return {ROOT / path: NOTICE + yaml.safe_dump(own, sort_keys=False) for path, own in contents.items()}
