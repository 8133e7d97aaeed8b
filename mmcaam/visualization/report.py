"""``report.html``: one file, without scripts, that loads nothing."""

import base64
import io
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image
from torch import Tensor

from mmcaam.datasets.images import read_image
from mmcaam.evaluation.class_accuracy import class_accuracies

THUMBNAIL_EDGE = 160
# With more classes, the matrix shows those in the most mistakes.
MAX_MATRIX_CLASSES = 40


class Tile(NamedTuple):
    """A picture or its file, a caption, and the file that it came from."""

    picture: Image.Image | Path
    caption: str
    source: Path


class Gallery(NamedTuple):
    name: str
    detail: str
    tiles: list[Tile]


@dataclass(frozen=True)
class Report:
    """What the page shows. ``labels`` and both predictions (N,) are of the images that were measured."""

    title: str
    headline: str
    caveat: str
    metrics: dict[str, float]
    notes: Sequence[str]
    skipped: Sequence[str]
    classes: Sequence[str]
    train_counts: Sequence[int]
    labels: Tensor
    predicted: Tensor
    plain_predicted: Tensor | None
    contexts: Sequence[Gallery]
    atypical: Sequence[Gallery]
    attention: Sequence[Tile]
    mistakes: Sequence[Tile]


def render_report(report: Report) -> str:
    environment = Environment(
        loader=PackageLoader('mmcaam.visualization', '.'),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters['data_url'] = _data_url
    pairs = Counter(zip(report.labels.tolist(), report.predicted.tolist(), strict=True))
    page = environment.get_template('report.html').render(
        vars(report),
        measured=Counter(report.labels.tolist()),
        accuracies=_by_class(report.predicted, report.labels),
        plain_accuracies=_by_class(report.plain_predicted, report.labels),
        pairs=pairs,
        matrix_classes=_most_confused(pairs, len(report.classes)),
    )
    # A file's name need not be valid Unicode.
    return page.encode(errors='backslashreplace').decode()


def _by_class(predicted: Tensor | None, labels: Tensor) -> dict[int, float]:
    if predicted is None or not len(labels):
        return {}
    return dict(zip(*(part.tolist() for part in class_accuracies(predicted == labels, labels)), strict=True))


def _most_confused(pairs: Counter[tuple[int, int]], num_classes: int) -> list[int]:
    mistakes = Counter[int]()
    for (truth, answer), count in pairs.items():
        if truth != answer:
            mistakes.update({truth: count, answer: count})
    return sorted(sorted(range(num_classes), key=lambda label: -mistakes[label])[:MAX_MATRIX_CLASSES])


def _data_url(picture: Image.Image | Path) -> str:
    if isinstance(picture, Path):
        picture = Image.fromarray(read_image(picture, THUMBNAIL_EDGE))
        picture.thumbnail((THUMBNAIL_EDGE, THUMBNAIL_EDGE))
    picture.save(encoded := io.BytesIO(), 'JPEG', quality=85)
    return 'data:image/jpeg;base64,' + base64.b64encode(encoded.getvalue()).decode()
