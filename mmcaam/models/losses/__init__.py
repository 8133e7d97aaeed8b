from .cross_entropy import CrossEntropyTerm
from .invariance import SplitRiskTerm, WeightVarianceTerm
from .step import Step

__all__ = ['CrossEntropyTerm', 'SplitRiskTerm', 'Step', 'WeightVarianceTerm']
