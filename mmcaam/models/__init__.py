from .augments import BatchRandomCrop, BatchRandomFlip, ContextSwap
from .backbones import CaaMResNet, CBAMResNet, CIFARResNet, LocalNet
from .classifiers import BatchPreprocessor, CausalClassifier
from .heads import InvariantHead, MemoryHead, PlainHead, StreamHead, TDEHead
from .layers import ClassifierLayer, LinearLayer, NormalizedLayer
from .losses import (
    BalancedSoftmaxTerm,
    BilateralTerm,
    CentroidTerm,
    ClassBalancedTerm,
    CrossEntropyTerm,
    EqualizationTerm,
    LDAMTerm,
    SplitRiskTerm,
    Step,
    UpstreamTerm,
    WeightVarianceTerm,
)
from .necks import ModulatedAttention

__all__ = [
    'BalancedSoftmaxTerm',
    'BatchPreprocessor',
    'BatchRandomCrop',
    'BatchRandomFlip',
    'BilateralTerm',
    'CBAMResNet',
    'CIFARResNet',
    'CaaMResNet',
    'CausalClassifier',
    'CentroidTerm',
    'ClassBalancedTerm',
    'ClassifierLayer',
    'ContextSwap',
    'CrossEntropyTerm',
    'EqualizationTerm',
    'InvariantHead',
    'LDAMTerm',
    'LinearLayer',
    'LocalNet',
    'MemoryHead',
    'ModulatedAttention',
    'NormalizedLayer',
    'PlainHead',
    'SplitRiskTerm',
    'Step',
    'StreamHead',
    'TDEHead',
    'UpstreamTerm',
    'WeightVarianceTerm',
]
