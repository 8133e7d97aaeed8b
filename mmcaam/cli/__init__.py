"""The ``mmcaam`` command. Only argument parsing lives here, and it imports nothing heavy."""

from .program import main

__all__ = ['main']
