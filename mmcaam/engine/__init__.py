from .context_refits import DoubtRefit, GroupBalancedRefit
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
    SampleWeightHook,
)
from .refits import ClassMeanRefit, LogitAdjustmentRefit, RetrainRefit, TauNormRefit, WeightScalingRefit
from .searches import (
    Evidence,
    GroupSearch,
    GumbelSearch,
    PartitionSearch,
    RandomSearch,
    RankedSearch,
    TrueContextSearch,
)
from .staged_runner import StagedRunner
from .weightings import CRLRWeighting, DVDWeighting, DWRWeighting, ErrorWeighting

__all__ = [
    'AlphaHook',
    'BalancedFinetuneHook',
    'BiasCorrectionHook',
    'CRLRWeighting',
    'ClassMeanRefit',
    'DDEHook',
    'DVDWeighting',
    'DWRWeighting',
    'DoubtRefit',
    'ErrorWeighting',
    'Evidence',
    'GroupBalancedRefit',
    'GroupSearch',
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
    'SampleWeightHook',
    'StagedRunner',
    'TauNormRefit',
    'TrueContextSearch',
    'WeightScalingRefit',
    'extract_features',
]
