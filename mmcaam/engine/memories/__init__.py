"""What a model keeps of its training images, for classes that arrive later."""

from .features import FeatureMemory
from .images import ImageMemory
from .means import MeanMemory
from .memory import Kept, Memory

__all__ = ['FeatureMemory', 'ImageMemory', 'Kept', 'MeanMemory', 'Memory']
