"""The values that parts pass to each other."""

from .batch import NO_SPLIT, Batch
from .features import Features, StreamMaps

__all__ = ['NO_SPLIT', 'Batch', 'Features', 'StreamMaps']
