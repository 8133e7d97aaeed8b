"""A labelled image, and when two labels are one class."""

import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple


class Picture(NamedTuple):
    path: Path
    label: str
    context: str = ''
    group: str = ''


def class_key(name: str) -> str:
    """Return what two names of one class share. macOS stores accents apart from their letters."""
    return unicodedata.normalize('NFC', ' '.join(name.split()).casefold())


def class_names(pictures: Iterable[Picture], known: Iterable[str] = ()) -> dict[str, str]:
    """Return names by their key: the known ones, and then the others in order, as first spelt."""
    names = {class_key(name): name for name in known}
    found: dict[str, str] = {}
    for picture in pictures:
        found.setdefault(class_key(picture.label), unicodedata.normalize('NFC', picture.label.strip()))
    return names | {key: found[key] for key in sorted(found.keys() - names.keys())}
