"""The headline tables of README.md and docs/results.md. Each picks its cells from the records."""

from paper import PUBLISHED, paper_record
from records import Record

from mmcaam.evaluation.tables import markdown_table

TDE_RECORD = 'paper_resnet32_tde_cifar100lt_ir100_alphas'
STRONG = 'tde/resnet32_strong_cifar100lt_ir100.py'
# The method and data, the config with the published figure, our schedule, and our record, row and column.
BESIDE_PUBLISHED = (
    (
        'De-confound-TDE, CIFAR-100-LT at ratio 100',
        'tde/resnet32_tde_cifar100lt_ir100.py',
        'as published',
        (TDE_RECORD, 'α = 1.5, as published', 'all'),
    ),
    (
        'Our strongest recipe there, beside ConCutMix',
        STRONG,
        'as many epochs',
        (paper_record(STRONG), STRONG, 'ours'),
    ),
    (
        'LUCIR, CIFAR-100 in steps, 5 exemplars',
        'baselines/resnet32_lucir_cifar100_t5_r5.py',
        '40 of 160 epochs',
        ('shortened_steps', 'LUCIR', 'average'),
    ),
    (
        'LUCIR + DDE there',
        'dde/resnet32_lucir_dde_cifar100_t5_r5.py',
        '40 of 160 epochs',
        ('shortened_steps', 'LUCIR + DDE', 'average'),
    ),
    ('CBAM, NICO', 'baselines/resnet18_cbam_nico.py', '', None),
    ('CaaM there', 'caam/resnet18_caam_nico.py', '', None),
)
OURS = 'CaaM, our recipe'
# For each data set, its record and column, and the rows of the baseline and the method, by their names here.
AGAINST_BASELINES: tuple[tuple[str, str, str, dict[str, str]], ...] = (
    (
        'Imagenette photos, strong context bias',
        'context_imagenette_strong',
        'over images',
        {'CBAM': 'CBAM', 'CaaM as published': "CaaM, the paper's method"},
    ),
    ('the same', 'context_imagenette_strong', 'over images', {'CBAM': 'CBAM', OURS: OURS}),
    ('the same, mild bias', 'context_imagenette_mild', 'over images', {'CBAM': 'CBAM', OURS: OURS}),
    ('ContextScenes, strong context bias', 'context_scenes', 'strong bias', {'CBAM': 'CBAM', OURS: 'CaaM'}),
    ('the same, mild bias', 'context_scenes', 'mild bias', {'CBAM': 'CBAM', OURS: 'CaaM'}),
    (
        'CIFAR-100-LT at ratio 100',
        'long_tail',
        'all',
        {'cross-entropy': 'Cross-entropy', 'De-confound-TDE': 'De-confound-TDE'},
    ),
    (
        'Fish4Knowledge, mean over species',
        'tails_fish',
        'balanced',
        {'cross-entropy': 'Cross-entropy', 'De-confound-TDE': 'De-confound-TDE'},
    ),
    (
        '40 CIFAR-100 classes, mean of 6 steps',
        'incremental',
        'average',
        {'LUCIR': 'LUCIR', 'LUCIR + DDE': 'LUCIR + DDE'},
    ),
    *(
        (
            f'CIFAR-100-LT, mean of 6 {protocol} steps',
            f'tails_tiny_{protocol}',
            'average',
            {'LUCIR': 'LUCIR', 'TDE and DDE': 'TDE and DDE'},
        )
        for protocol in ('ordered', 'shuffled')
    ),
    (
        'ContextScenes with a long tail, mean of 3 steps',
        'combined',
        'average',
        {'replay': 'Replay', 'CaaM, TDE and DDE': 'CaaM, TDE and DDE'},
    ),
)


def recorded(record: str, row: str, column: str) -> str:
    return Record.text(Record.load(record).rows[row].cells[column])


def published(config: str) -> str:
    return f'{PUBLISHED[config]:.2f}'.removesuffix('0') if config in PUBLISHED else ''


def beside_published() -> str:
    lines = [
        [name, published(config), recorded(*cell) if cell else 'not run', schedule]
        for name, config, schedule, cell in BESIDE_PUBLISHED
    ]
    return markdown_table([['method and data', 'published', 'ours', 'our schedule'], *lines])


def against_baselines() -> str:
    lines = [
        [data, *(text for name, row in rows.items() for text in (name, recorded(record, row, column)))]
        for data, record, column, rows in AGAINST_BASELINES
    ]
    return markdown_table([['data', 'baseline', 'accuracy', 'method', 'accuracy'], *lines])


SHOWN_COLLECTIONS = ('BAR', 'Office-Caltech, biased', 'Office-Caltech, without bias', 'TrashNet')


def fit_against_plain() -> str:
    """The record has a row for each backbone and collection. Here the backbones stand side by side."""
    collections: dict[str, dict[str, str]] = {}
    for name, row in Record.load('real_photos_accuracy').rows.items():
        backbone, collection = name.split(': ')
        if collection not in SHOWN_COLLECTIONS:
            continue
        cells = {f'{backbone}, {model}': Record.text(row.cells[model]) for model in ('plain', '`fit`')}
        collections.setdefault(collection, {}).update(cells)
    headings = list(next(iter(collections.values())))
    lines = [[name, *(cells.get(heading, '') for heading in headings)] for name, cells in collections.items()]
    return markdown_table([['photos', *headings], *lines])


def repaired_sites() -> str:
    """List the pairs of sites with a gap to close."""
    columns = {
        'before': 'new site',
        'scikit-learn, 30 labels': 'scikit-learn, tuned',
        '`extend`, 30 labels': 'repaired',
        'all labels': 'all labels',
    }
    lines = [
        [pair, *(Record.text(row.cells[column]) for column in columns.values())]
        for pair, row in Record.load('new_site_dinov2').rows.items()
        if row.cells['gap closed']
    ]
    return markdown_table([['from one site to another', *columns], *lines])
