"""Where readers look for data."""

import os
from pathlib import Path

from mmcaam.utils.errors import UserError


def data_path(relative: str) -> Path:
    """Return a path under ``$MMCAAM_DATA``, by default ``data/``. An absolute path stays as it is."""
    return Path(os.environ.get('MMCAAM_DATA') or 'data').expanduser() / Path(relative).expanduser()


def missing_data(name: str, root: Path, layout: str, source: str) -> UserError:
    """Return the error for a data set that is not where it should be."""
    return UserError(
        f'{name} was not found in {root.absolute()}. Expected there:\n'
        f'  {layout}\n'
        f'{source}\n'
        'If you have it elsewhere, set $MMCAAM_DATA to the folder that holds your data sets.'
    )


def visible_entries(folder: Path) -> list[Path]:
    """List a folder in name order, without the files that operating systems leave behind."""
    litter = {'thumbs.db', 'desktop.ini', '__macosx', '@eadir', '$recycle.bin'}
    try:
        entries = sorted(folder.iterdir())
    except PermissionError as error:
        raise UserError(f'{folder} cannot be listed: {error.strerror}. Allow that, or move it.') from error
    return [path for path in entries if not path.name.startswith('.') and path.name.lower() not in litter]
