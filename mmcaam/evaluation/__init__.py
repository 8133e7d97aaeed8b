from .class_accuracy import BalancedAccuracy, ShotAccuracy
from .context_accuracy import ContextAccuracy

__all__ = ['BalancedAccuracy', 'ContextAccuracy', 'ShotAccuracy']
