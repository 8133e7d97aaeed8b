"""The error that users can fix."""

import difflib
from collections.abc import Iterable


class UserError(Exception):
    """A fault in the user's config, data or files. The commands print it without a traceback."""


def did_you_mean(word: str, options: Iterable[str]) -> str:
    """Return a sentence that offers the closest option, or nothing if none is close."""
    by_lower_case = {option.lower(): option for option in options}
    matches = difflib.get_close_matches(word.lower(), by_lower_case, n=1)
    return f" Did you mean '{by_lower_case[matches[0]]}'?" if matches else ''


def require_choice(name: str, value: object, choices: Iterable[object]) -> None:
    """Refuse a setting that is none of its choices."""
    choices = list(choices)
    if value not in choices:
        raise UserError(f'{name} is {value!r}, but must be one of: {", ".join(map(str, choices))}.')


def require_count(name: str, value: object, minimum: int = 1) -> None:
    """Refuse a setting that is not a whole number of at least ``minimum``."""
    if not isinstance(value, int) or value < minimum:
        raise UserError(f'{name} is {value!r}, but must be a whole number, {minimum} or more.')


def require_range(name: str, value: object, low: float, high: float) -> None:
    """Refuse a setting that is not a number from ``low`` to ``high``."""
    if not isinstance(value, int | float) or not low <= value <= high:
        raise UserError(f'{name} is {value!r}, but must be a number from {low} to {high}.')


def bullet_list(items: Iterable[object], limit: int = 5) -> str:
    """Return the first items, one on each line, and the number of the rest."""
    lines = [f'  {item}' for item in items]
    rest = [f'  and {len(lines) - limit} more'] if len(lines) > limit else []
    return '\n'.join(lines[:limit] + rest)
