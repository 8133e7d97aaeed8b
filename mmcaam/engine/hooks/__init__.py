from .partition_hook import PartitionHook

__all__ = ['PartitionHook']
