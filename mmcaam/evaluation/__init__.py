from .attention_accuracy import AttentionAccuracy
from .class_accuracy import BalancedAccuracy, ShotAccuracy
from .context_accuracy import ContextAccuracy
from .group_accuracy import GroupAccuracy

__all__ = ['AttentionAccuracy', 'BalancedAccuracy', 'ContextAccuracy', 'GroupAccuracy', 'ShotAccuracy']
