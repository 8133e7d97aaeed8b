from .context_swap import ContextSwap
from .geometry import BatchRandomCrop, BatchRandomFlip

__all__ = ['BatchRandomCrop', 'BatchRandomFlip', 'ContextSwap']
