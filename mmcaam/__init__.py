"""Train image classifiers on biased data.

Importing this package is cheap. ``import mmcaam.register`` adds its parts to mmpretrain's registries.
"""

__version__ = '0.1.0'
