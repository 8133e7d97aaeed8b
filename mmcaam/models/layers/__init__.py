from .adapters import AdaptFormer, BlockTuning, LoRA
from .classifier_layer import ClassifierLayer
from .linear import LinearLayer
from .normalized import NormalizedLayer
from .proxy import ProxyLayer
from .split_norm import SplitBatchNorm

__all__ = [
    'AdaptFormer',
    'BlockTuning',
    'ClassifierLayer',
    'LinearLayer',
    'LoRA',
    'NormalizedLayer',
    'ProxyLayer',
    'SplitBatchNorm',
]
