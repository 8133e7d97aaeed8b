"""A list of images and their labels: written by hand, by a labelling tool, or by ``predict``."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from mmcaam.utils.errors import UserError

from ..paths import user_path
from .exports import export_rows, labels_in
from .locator import Locator
from .picture import Entry, Picture, class_key
from .reading import Reading
from .rows import OPTIONAL_COLUMNS, Row, headings, optional_cells
from .splits import SPLITS
from .table import read_text, table_rows, unprotected

LIST_SUFFIXES = ('.csv', '.tsv', '.txt', '.json')
# What R, pandas, SQL and spreadsheets write for an empty cell. `None` is too often a class.
MISSING = {'NA', 'N/A', 'n/a', '<NA>', 'NaN', 'nan', 'NULL', 'null'}
FAILED_FORMULAS = {'#N/A', '#NAME?', '#REF!', '#VALUE!', '#DIV/0!'}
NAMES_TRIED = 50
ENCODING_ADVICE = ', or name its encoding, as in --encoding windows-1252 or --encoding utf-16'
COLUMN_ADVICE = ', or name its own with --path-column and --label-column'


def list_entries(file: Path, reading: Reading, passed_over: list[str]) -> Iterator[Entry]:
    """Yield the labelled images, and add a line to ``passed_over`` for each of the others."""
    text = read_text(file, reading.encoding, ENCODING_ADVICE)
    rows = (export_rows if file.suffix.lower() == '.json' else _csv_rows)(file, text, reading)
    if pathless := next((row for row in rows if not row.path), None):
        raise UserError(f'{file}, {pathless.place} has no path. Fill it in, or delete the row.')
    rows = _one_for_each_answer([row._replace(path=row.path.strip().replace('\\', '/')) for row in rows])
    locator = _locator(file, rows, reading)
    names: dict[Path, str] = {}
    for row in rows:
        labels = _labels(row)
        if len(labels) != 1:
            written = f' but {row.labels[0]}' if any(row.labels) else ''
            fault = f'several labels: {", ".join(labels)}' if labels else f'no label{written}'
            passed_over.append(f'{file}, {row.place} has {fault}')
            continue
        split = SPLITS.get(row.split.lower() or 'train')
        if split is None:
            raise UserError(f'{file}, {row.place} has the split {row.split!r}. Use train, val or test.')
        path = locator.find(row.path) or locator.base / user_path(row.path)
        if not _same_name(names.setdefault(path, row.path), row.path):
            raise UserError(
                f'{file} lists {names[path]} and {row.path}, and both would be {path}.\n'
                'Give --images the folder that has them both.'
            )
        context, group = ('' if cell in MISSING else unprotected(cell) for cell in (row.context, row.group))
        yield Entry(split, row.path, Picture(path, labels[0], class_key(context), group))


def _csv_rows(file: Path, text: str, reading: Reading) -> list[Row]:
    optional = {name: [(name,)] for name in OPTIONAL_COLUMNS}
    rows = []
    for line, cells in table_rows(file, text, headings(reading), optional, COLUMN_ADVICE):
        labels = [cells['label']]
        # Label Studio writes several choices, or regions, as JSON.
        if cells['annotation_id'] and cells['label'].startswith(('{', '[')):
            with suppress(json.JSONDecodeError):
                labels = labels_in(json.loads(cells['label']))
        rows.append(Row(f'line {line}', unprotected(cells['path']), labels, **optional_cells(cells)))
    return rows


def _one_for_each_answer(rows: list[Row]) -> list[Row]:
    """Keep the best of an image's predictions, and join the labels of its annotators."""
    repeats: dict[str | int, list[Row]] = defaultdict(list)
    # A list of suspects has scores too, and may name an image under each of two labels.
    is_prediction = any(row.score for row in rows) and not any(row.likelier for row in rows)
    for number, row in enumerate(rows):
        repeats[row.path if row.annotation_id or is_prediction else number].append(row)
    return [
        same[0]._replace(labels=[label for row in same for label in row.labels])
        if same[0].annotation_id
        else _likeliest(same)
        for same in repeats.values()
    ]


def _likeliest(rows: list[Row]) -> Row:
    try:
        return max(rows, key=lambda row: float(row.score.replace(',', '.').rstrip('%')))
    except ValueError:
        # A score was edited. predict writes the likeliest first.
        return rows[0]


def _labels(row: Row) -> list[str]:
    """Return the distinct labels. NA is a class only from a model, in a folder NA, or written 'NA."""
    labels = [
        label[1:] if label[:1] == "'" and label[1:] in MISSING else unprotected(label)
        for label in row.labels
        if label not in FAILED_FORMULAS
        and (label not in MISSING or row.score or label in PurePosixPath(row.path).parent.parts)
    ]
    return list({key: label for label in labels if (key := class_key(label))}.values())


def _same_name(one: str, other: str) -> bool:
    """Tell whether two names are one path, or one is only the other's end."""
    if one == other:
        return True
    parts = ((path.stem, *path.parts[-2::-1]) for path in map(PurePosixPath, map(class_key, (one, other))))
    return all(first == second for first, second in zip(*parts, strict=False))


def _locator(file: Path, rows: list[Row], reading: Reading) -> Locator:
    """Return the locator of the one folder that the paths start from."""
    if reading.images is not None:
        return Locator(user_path(reading.images), searches=True)
    own = Locator(file.parent, searches=False)
    if not any(row.score for row in rows):
        return own
    # predict's paths start from where it ran, which is usually here, or above the list that it wrote.
    names = [row.path for row in rows[:: len(rows) // NAMES_TRIED + 1]]
    others = (Locator(base, searches=False) for base in (Path(), *file.absolute().parents[1:]))
    found = {
        locator: [path.resolve() for name in names if (path := locator.find(name))]
        for locator in (own, *others)
    }
    best = max(found, key=lambda locator: len(found[locator]))
    for locator, paths in found.items():
        if len(paths) == len(found[best]) and paths != found[best]:
            raise UserError(
                f'{file} has paths that may start from {best.base.absolute()} '
                f'or from {locator.base.absolute()}.\nGive --images the right one.'
            )
    return best
