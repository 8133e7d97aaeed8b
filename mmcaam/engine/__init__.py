from .feature_pass import extract_features
from .hooks import (
    AlphaHook,
    BalancedFinetuneHook,
    BiasCorrectionHook,
    DDEHook,
    ImprintHook,
    MemoryHook,
    PartitionHook,
    PrototypeHook,
    RefitHook,
)
from .refits import ClassMeanRefit, LogitAdjustmentRefit, RetrainRefit, TauNormRefit, WeightScalingRefit
from .searches import Evidence, GumbelSearch, PartitionSearch, RandomSearch, RankedSearch, TrueContextSearch
from .staged_runner import StagedRunner

__all__ = [
    'AlphaHook',
    'BalancedFinetuneHook',
    'BiasCorrectionHook',
    'ClassMeanRefit',
    'DDEHook',
    'Evidence',
    'GumbelSearch',
    'ImprintHook',
    'LogitAdjustmentRefit',
    'MemoryHook',
    'PartitionHook',
    'PartitionSearch',
    'PrototypeHook',
    'RandomSearch',
    'RankedSearch',
    'RefitHook',
    'RetrainRefit',
    'StagedRunner',
    'TauNormRefit',
    'TrueContextSearch',
    'WeightScalingRefit',
    'extract_features',
]
