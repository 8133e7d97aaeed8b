from .augments import BatchRandomCrop, BatchRandomFlip, ContextSwap
from .backbones import CaaMResNet, CBAMResNet, LocalNet
from .classifiers import BatchPreprocessor, CausalClassifier
from .heads import InvariantHead, PlainHead, StreamHead
from .layers import LinearLayer
from .losses import CrossEntropyTerm, SplitRiskTerm, Step, WeightVarianceTerm

__all__ = [
    'BatchPreprocessor',
    'BatchRandomCrop',
    'BatchRandomFlip',
    'CBAMResNet',
    'CaaMResNet',
    'CausalClassifier',
    'ContextSwap',
    'CrossEntropyTerm',
    'InvariantHead',
    'LinearLayer',
    'LocalNet',
    'PlainHead',
    'SplitRiskTerm',
    'Step',
    'StreamHead',
    'WeightVarianceTerm',
]
