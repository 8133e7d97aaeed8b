from .alpha_hook import AlphaHook
from .memory_hook import MemoryHook
from .partition_hook import PartitionHook
from .refit_hook import RefitHook

__all__ = ['AlphaHook', 'MemoryHook', 'PartitionHook', 'RefitHook']
