from .classifier_layer import ClassifierLayer
from .linear import LinearLayer
from .normalized import NormalizedLayer
from .proxy import ProxyLayer

__all__ = ['ClassifierLayer', 'LinearLayer', 'NormalizedLayer', 'ProxyLayer']
