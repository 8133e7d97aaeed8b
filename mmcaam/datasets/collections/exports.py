"""The JSON that labelling tools export, as the rows of a list."""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mmcaam.utils.errors import UserError

from .reading import Reading
from .rows import Row, headings, optional_cells
from .table import chosen_heading, plain_heading


def export_rows(file: Path, text: str, reading: Reading) -> list[Row]:
    """Read COCO's JSON, or Label Studio's JSON or JSON-MIN."""
    advice = "Give COCO's or Label Studio's JSON, or a CSV list with the columns path and label."
    try:
        content = json.loads(text)
        return list(_coco_rows(content) if isinstance(content, dict) else _task_rows(file, content, reading))
    except json.JSONDecodeError as error:
        raise UserError(f'{file} is not JSON: {error}. Export it again.') from error
    except KeyError as error:
        raise UserError(f'{file} is no export of labels, as it lacks {error}. {advice}') from error
    except (TypeError, AttributeError) as error:
        raise UserError(f'{file} is no export of labels. {advice}') from error


def labels_in(value: Any) -> list[str]:
    """Return the labels in what Label Studio stores: a choice, several, or regions that each have some."""
    if isinstance(value, list):
        return [label for item in value for label in labels_in(item)]
    if isinstance(value, dict):
        leaves = [branch[-1] for branch in value.get('taxonomy', []) if branch]
        return leaves + labels_in([value[key] for key in value if key == 'choices' or key.endswith('labels')])
    return [] if value is None else [str(value)]


def _coco_rows(content: dict) -> Iterator[Row]:
    images, labels = content['images'], defaultdict(list)
    names = {category['id']: str(category['name']) for category in content['categories']}
    for annotation in content['annotations']:
        if annotation['category_id'] not in names:
            raise KeyError(f'category {annotation["category_id"]}')
        labels[annotation['image_id']].append(names[annotation['category_id']])
    for image in images:
        yield Row(f'image {image["id"]}', str(image['file_name'] or ''), labels[image['id']])


def _task_rows(file: Path, tasks: list[dict], reading: Reading) -> Iterator[Row]:
    records = [_flattened(task) for task in tasks]
    found = list(dict.fromkeys(key for record in records for key in record))
    columns = {name: chosen_heading(file, found, tiers) for name, tiers in headings(reading).items()}
    # A project names its own controls. If it has only one, that holds the labels.
    controls = {plain_heading(result['from_name']) for task in tasks for result in _results(task)}
    if len(controls) == 1 and not reading.label_column:
        columns['label'] = controls.pop()
    if records and not (columns['path'] and columns['label']):
        name = 'label' if columns['path'] else 'path'
        raise UserError(
            f'{file} has no field for the {name}. Give --{name}-column one of: {", ".join(found)}.'
        )
    for number, record in enumerate(records, 1):
        cells = {key: str(value) for key, value in record.items() if value is not None}
        labels = labels_in(record.get(columns['label'] or ''))
        yield Row(f'task {number}', cells.get(columns['path'] or '', ''), labels, **optional_cells(cells))


def _flattened(task: dict) -> dict[str, Any]:
    """Return a task as JSON-MIN has it: its data, and the results of each control, side by side."""
    results = defaultdict(list)
    for result in _results(task):
        results[result['from_name']].append(result['value'])
    data = task['data'] if isinstance(task.get('data'), dict) else task
    return {plain_heading(key): value for key, value in (data | results).items()}


def _results(task: dict) -> list[dict]:
    annotations = [
        annotation for annotation in task.get('annotations', []) if not annotation.get('was_cancelled')
    ]
    return [result for annotation in annotations for result in annotation['result'] if 'value' in result]
