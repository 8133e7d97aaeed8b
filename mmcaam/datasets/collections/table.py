"""CSV files with named columns, as spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from mmcaam.utils.errors import UserError

from ..images import EXTENSIONS

SEPARATORS = ',;\t|'
# A header further down than this is no title's fault.
MAX_TITLE_LINES = 20
# A spreadsheet takes a cell that starts so for a formula. Apostrophes count, so that one can be taken off.
FORMULA_START = re.compile(r"'*(?:\s*[=+\-@]|[\t\r])")
IMAGE_NAME = re.compile(rf'\.(?:{"|".join(EXTENSIONS)})\b', re.IGNORECASE)

# The headings that a column may have, in groups from the likeliest down.
Headings = Sequence[Sequence[str]]
Rows = Iterator[tuple[int, dict[str, str]]]


def read_text(file: Path, encoding: str | None = None, advice: str = '') -> str:
    try:
        return file.read_text(encoding=encoding or 'utf-8').removeprefix('\ufeff')
    except UnicodeError as error:
        raise UserError(f'{file} is not {encoding or "UTF-8"} text. Save it in UTF-8{advice}.') from error
    except OSError as error:
        raise UserError(f'{file} cannot be read: {error.strerror}. Allow that, or give a copy.') from error


def read_table(file: Path, names: Sequence[str]) -> Rows:
    """Return the :func:`table_rows` of a UTF-8 file whose columns have just these names."""
    return table_rows(file, read_text(file), {name: [(name,)] for name in names}, {})


def table_rows(
    file: Path,
    text: str,
    required: Mapping[str, Headings],
    optional: Mapping[str, Headings],
    advice: str = '',
) -> Rows:
    """Yield each row's line number, and its cells by column name.

    The header is the first line with the required columns, in any letter case. Empty rows are passed over.
    """
    # With a line after it, a quote left open in the last row shows as it does in any other.
    lines = io.StringIO(text + '\n\n').readlines()
    line = 1
    try:
        start, separator, header = _find_header(file, lines, required, advice)
        columns = {name: chosen_heading(file, header, own) for name, own in {**required, **optional}.items()}
        reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
        line = start + 1
        for row in reader:
            end = start + reader.line_num
            cells = [cell.strip() for cell in row]
            by_heading: dict[str | None, str] = dict(zip(header, cells, strict=False))
            named = {name: by_heading.get(heading, '') for name, heading in columns.items()}
            if end > line:
                _check_quotes(lines[line - 1 : end], separator, len(header), named)
            if any(cells[len(header) :]):
                raise UserError(
                    f'{file}, line {line} has more cells than the header. Quote any {separator!r}.'
                )
            if any(cells) and list(map(plain_heading, cells)) != header:
                yield line, named
            line = end + 1
    except csv.Error as error:
        raise UserError(
            f'{file}, line {line} is not CSV ({error}). Look for a quote that is not closed.'
        ) from error


def as_text(cell: str) -> str:
    """Put an apostrophe before what a spreadsheet would take for a formula."""
    return f"'{cell}" if FORMULA_START.match(cell) else cell


def unprotected(cell: str) -> str:
    """Undo :func:`as_text`."""
    return cell.removeprefix("'") if FORMULA_START.match(cell) else cell


def whole_number(cell: str) -> int | None:
    """Return a cell's number, which a spreadsheet may have given zero decimals."""
    match = re.fullmatch(r'([0-9]{1,18})(?:[.,]0+)?', cell)
    return int(match[1]) if match else None


def plain_heading(name: str) -> str:
    return re.sub(r'[\s-]+', '_', name.strip().lower())


def chosen_heading(file: Path, header: Sequence[str], headings: Headings) -> str | None:
    for group in headings:
        found = [heading for heading in header if heading in group]
        if len(found) > 1:
            raise UserError(f"{file} has two columns named '{found[0]}' or the like. Remove or rename one.")
        if found:
            return found[0]
    return None


def _check_quotes(lines: list[str], separator: str, width: int, named: dict[str, str]) -> None:
    """Refuse a row of several lines unless it is a long note, as opposed to rows that a quote swallowed."""
    next(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
    rows_inside = any(line.count(separator) >= width - 1 and IMAGE_NAME.search(line) for line in lines[1:])
    if rows_inside or any('\n' in cell for cell in named.values()):
        raise csv.Error('a cell runs on into the next line')


def _find_header(
    file: Path, lines: list[str], required: Mapping[str, Headings], advice: str
) -> tuple[int, str, list[str]]:
    accepted = [{heading for group in headings for heading in group} for headings in required.values()]
    for number, line in enumerate(lines[:MAX_TITLE_LINES], 1):
        for separator in SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            header = list(map(plain_heading, cells))
            if all(headings.intersection(header) for headings in accepted):
                return number, separator, header
    names = ', '.join(headings[0][0] for headings in required.values())
    raise UserError(
        f'{file} has no header with the columns {names}: it starts with {lines[0].strip()[:100]!r}.\n'
        f'Add one as its first line{advice}.'
    )
