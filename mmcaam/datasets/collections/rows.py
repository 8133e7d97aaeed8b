"""What a list says of one image, and the headings that it says it under."""

from collections.abc import Mapping
from typing import NamedTuple

from .reading import Reading
from .table import Headings, plain_heading

# Each row counts only where those before it have no match.
PATH_HEADINGS = (
    ('file', 'filename', 'file_name', 'filepath', 'file_path', 'image', 'image_path', 'img_path'),
    ('image_name', 'image_id', 'img', 'img_name'),
    ('id',),
)
LABEL_HEADINGS = (('class', 'class_name', 'category'), ('choice', 'labels', 'target'))


class Row(NamedTuple):
    """``place`` is for messages. The fields after ``labels`` are the optional columns of the same names."""

    place: str
    path: str
    labels: list[str]
    context: str = ''
    split: str = ''
    group: str = ''
    score: str = ''
    likelier: str = ''
    annotation_id: str = ''


OPTIONAL_COLUMNS = tuple(Row._field_defaults)


def headings(reading: Reading) -> dict[str, Headings]:
    usual = dict(path=[('path',), *PATH_HEADINGS], label=[('label',), *LABEL_HEADINGS])
    given = dict(path=reading.path_column, label=reading.label_column)
    return {name: [(plain_heading(own),)] if own else usual[name] for name, own in given.items()}


def optional_cells(cells: Mapping[str, str]) -> dict[str, str]:
    return {name: cells.get(name, '') for name in OPTIONAL_COLUMNS}
