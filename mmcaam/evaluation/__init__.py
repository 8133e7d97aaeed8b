from .context_accuracy import ContextAccuracy

__all__ = ['ContextAccuracy']
