from .causal_classifier import CausalClassifier
from .preprocessor import BatchPreprocessor

__all__ = ['BatchPreprocessor', 'CausalClassifier']
