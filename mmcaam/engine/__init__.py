from .feature_pass import extract_features
from .hooks import AlphaHook, MemoryHook, PartitionHook, RefitHook
from .refits import ClassMeanRefit, LogitAdjustmentRefit, RetrainRefit, TauNormRefit, WeightScalingRefit
from .searches import Evidence, GumbelSearch, PartitionSearch, RandomSearch, RankedSearch, TrueContextSearch
from .staged_runner import StagedRunner

__all__ = [
    'AlphaHook',
    'ClassMeanRefit',
    'Evidence',
    'GumbelSearch',
    'LogitAdjustmentRefit',
    'MemoryHook',
    'PartitionHook',
    'PartitionSearch',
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
