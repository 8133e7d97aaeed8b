"""Train image classifiers on biased data.

Importing this package is cheap: its functions load on first use. ``import mmcaam.register`` adds its parts to
mmpretrain's registries.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .apis.editing import edit
    from .apis.evaluating import evaluate
    from .apis.exporting import export
    from .apis.fitting import extend, fit
    from .apis.loading import load
    from .apis.prediction import explain, predict
    from .utils.errors import UserError

__version__ = '0.1.0'
__all__ = ['UserError', 'edit', 'evaluate', 'explain', 'export', 'extend', 'fit', 'load', 'predict']

_HOMES = {
    'UserError': 'utils.errors',
    'edit': 'apis.editing',
    'evaluate': 'apis.evaluating',
    'explain': 'apis.prediction',
    'export': 'apis.exporting',
    'extend': 'apis.fitting',
    'fit': 'apis.fitting',
    'load': 'apis.loading',
    'predict': 'apis.prediction',
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f'module {__name__!r} has no attribute {name!r}')
    return getattr(importlib.import_module(f'{__name__}.{_HOMES[name]}'), name)
