"""CSV files with named columns, as spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from mmcaam.utils.errors import UserError

SEPARATORS = ',;\t|'
# A header further down than this is no title's fault.
MAX_TITLE_LINES = 20
# A spreadsheet takes a cell that starts so for a formula.
FORMULA_START = re.compile(r'\s*[=+\-@]|[\t\r]')


def read_table(
    file: Path,
    names: Sequence[str],
    optional: Sequence[str] = (),
    other_headings: Mapping[str, Sequence[str]] | None = None,
    chosen: Mapping[str, str | None] | None = None,
    encoding: str | None = None,
) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield each row's line number, and its cells in the named and the optional columns.

    The header is the first line that has all the names, in any letter case. Where it lacks one, one of its
    ``other_headings`` will do. Empty rows are passed over.
    """
    renamed = {name: _plain(heading) for name, heading in (chosen or {}).items() if heading}
    wanted = [*names, *optional]
    names = [renamed.get(name, name) for name in names]
    try:
        lines = io.StringIO(file.read_text(encoding=encoding or 'utf-8-sig')).readlines()
        start, separator, header = _find_header(file, lines, names, other_headings or {})
        columns = _columns(file, header, [*names, *optional], other_headings or {})
        reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
        for row in reader:
            cells, line = [cell.strip() for cell in row], start + reader.line_num
            if not any(cells) or list(map(_plain, cells)) == header:
                continue
            if any(cells[len(header) :]):
                raise UserError(
                    f'{file}, line {line} has more cells than the header. Quote any {separator!r}.'
                )
            by_heading = dict(zip(header, cells, strict=False))
            yield line, {name: by_heading.get(columns[renamed.get(name, name)], '') for name in wanted}
    except UnicodeDecodeError as error:
        raise UserError(f'{file} is not UTF-8 text. Save it as CSV in UTF-8.') from error
    except csv.Error as error:
        raise UserError(f'{file} is not CSV ({error}). Look for a quote that is not closed.') from error


def as_text(cell: str) -> str:
    """Put an apostrophe before what a spreadsheet would take for a formula."""
    return f"'{cell}" if FORMULA_START.match(cell) else cell


def whole_number(cell: str) -> int | None:
    """Return a cell's number, which a spreadsheet may have given zero decimals."""
    match = re.fullmatch(r'([0-9]{1,18})(?:[.,]0+)?', cell)
    return int(match[1]) if match else None


def _plain(name: str) -> str:
    return re.sub(r'[\s-]+', '_', name.strip().lower())


def _find_header(
    file: Path, lines: list[str], names: Sequence[str], other_headings: Mapping[str, Sequence[str]]
) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines[:MAX_TITLE_LINES], 1):
        for separator in SEPARATORS:
            header = list(map(_plain, next(csv.reader([line], delimiter=separator, skipinitialspace=True))))
            if all({name, *other_headings.get(name, ())} & set(header) for name in names):
                return number, separator, header
    raise UserError(f'{file} has no header with the columns {", ".join(names)}. Add one as its first line.')


def _columns(
    file: Path, header: list[str], names: Sequence[str], other_headings: Mapping[str, Sequence[str]]
) -> dict[str, str]:
    """Return the heading of each name's column."""
    columns = {}
    for name in names:
        accepted = [name] if name in header else other_headings.get(name, ())
        found = [heading for heading in header if heading in accepted]
        if len(found) > 1:
            raise UserError(f"{file} has two columns named '{found[0]}' or the like. Remove or rename one.")
        columns[name] = found[0] if found else name
    return columns
