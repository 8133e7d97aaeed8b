from .alpha_hook import AlphaHook
from .balanced_finetune_hook import BalancedFinetuneHook
from .bias_correction_hook import BiasCorrectionHook
from .dde_hook import DDEHook
from .imprint_hook import ImprintHook
from .memory_hook import MemoryHook
from .partition_hook import PartitionHook
from .prototype_hook import PrototypeHook
from .refit_hook import RefitHook
from .sample_weight_hook import SampleWeightHook

__all__ = [
    'AlphaHook',
    'BalancedFinetuneHook',
    'BiasCorrectionHook',
    'DDEHook',
    'ImprintHook',
    'MemoryHook',
    'PartitionHook',
    'PrototypeHook',
    'RefitHook',
    'SampleWeightHook',
]
