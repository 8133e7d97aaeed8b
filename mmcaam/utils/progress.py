"""Progress bars, shown on a terminal only."""

import sys
from collections.abc import Iterable
from typing import TypeVar

from rich.console import Console
from rich.progress import track

Item = TypeVar('Item')


def with_progress(items: Iterable[Item], description: str, total: int, show: bool = True) -> Iterable[Item]:
    if not (show and sys.stderr.isatty()):
        return items
    return track(items, description, total, console=Console(stderr=True), transient=True)
