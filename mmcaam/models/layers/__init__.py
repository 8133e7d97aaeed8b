from .classifier_layer import ClassifierLayer
from .linear import LinearLayer
from .normalized import NormalizedLayer

__all__ = ['ClassifierLayer', 'LinearLayer', 'NormalizedLayer']
