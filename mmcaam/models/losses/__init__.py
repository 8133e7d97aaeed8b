from .bilateral import BilateralTerm
from .centroid import CentroidTerm
from .cross_entropy import CrossEntropyTerm
from .invariance import SplitRiskTerm, WeightVarianceTerm
from .long_tail import BalancedSoftmaxTerm, ClassBalancedTerm, EqualizationTerm, LDAMTerm
from .step import Step
from .upstream import UpstreamTerm

__all__ = [
    'BalancedSoftmaxTerm',
    'BilateralTerm',
    'CentroidTerm',
    'ClassBalancedTerm',
    'CrossEntropyTerm',
    'EqualizationTerm',
    'LDAMTerm',
    'SplitRiskTerm',
    'Step',
    'UpstreamTerm',
    'WeightVarianceTerm',
]
