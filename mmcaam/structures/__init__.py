"""The values that parts pass to each other."""

from .batch import NO_SPLIT, Batch
from .features import Features, Labelled, StreamMaps

__all__ = ['NO_SPLIT', 'Batch', 'Features', 'Labelled', 'StreamMaps']
