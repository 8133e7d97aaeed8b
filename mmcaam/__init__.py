"""Train image classifiers on biased data.

Importing this package is cheap: its functions load on first use. ``import mmcaam.register`` adds its parts to
mmpretrain's registries.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .apis.evaluating import evaluate
    from .apis.exporting import export
    from .apis.fitting import extend, fit
    from .apis.prediction import explain, predict
    from .utils.errors import UserError

__version__ = '0.1.0'
__all__ = ['UserError', 'evaluate', 'explain', 'export', 'extend', 'fit', 'predict']

_HOMES = {
    'UserError': 'utils.errors',
    'evaluate': 'apis.evaluating',
    'explain': 'apis.prediction',
    'export': 'apis.exporting',
    'extend': 'apis.fitting',
    'fit': 'apis.fitting',
    'predict': 'apis.prediction',
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f'module {__name__!r} has no attribute {name!r}')
    return getattr(importlib.import_module(f'{__name__}.{_HOMES[name]}'), name)
