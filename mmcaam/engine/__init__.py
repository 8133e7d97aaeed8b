from .features.feature_pass import extract_features
from .hooks import (
    AlphaHook,
    BalancedFinetuneHook,
    BiasCorrectionHook,
    CalibrationHook,
    DDEHook,
    ImprintHook,
    MemoryHook,
    PartitionHook,
    ProbeHook,
    ProgressHook,
    PrototypeHook,
    RefitHook,
    SampleWeightHook,
    StageHook,
)
from .memories import FeatureMemory, ImageMemory, Kept, MeanMemory, Memory
from .runners.staged_runner import StagedRunner
from .stage.context import Stage
from .stage.plan import StagePlan
from .strategies.context_refits import DoubtRefit, GroupBalancedRefit
from .strategies.refits import (
    ClassMeanRefit,
    LogitAdjustmentRefit,
    RetrainRefit,
    TauNormRefit,
    WeightScalingRefit,
)
from .strategies.searches import (
    Evidence,
    GroupSearch,
    GumbelSearch,
    PartitionSearch,
    RandomSearch,
    RankedSearch,
    TrueContextSearch,
)
from .strategies.weightings import CRLRWeighting, DVDWeighting, DWRWeighting, ErrorWeighting

__all__ = [
    'AlphaHook',
    'BalancedFinetuneHook',
    'BiasCorrectionHook',
    'CRLRWeighting',
    'CalibrationHook',
    'ClassMeanRefit',
    'DDEHook',
    'DVDWeighting',
    'DWRWeighting',
    'DoubtRefit',
    'ErrorWeighting',
    'Evidence',
    'FeatureMemory',
    'GroupBalancedRefit',
    'GroupSearch',
    'GumbelSearch',
    'ImageMemory',
    'ImprintHook',
    'Kept',
    'LogitAdjustmentRefit',
    'MeanMemory',
    'Memory',
    'MemoryHook',
    'PartitionHook',
    'PartitionSearch',
    'ProbeHook',
    'ProgressHook',
    'PrototypeHook',
    'RandomSearch',
    'RankedSearch',
    'RefitHook',
    'RetrainRefit',
    'SampleWeightHook',
    'Stage',
    'StageHook',
    'StagePlan',
    'StagedRunner',
    'TauNormRefit',
    'TrueContextSearch',
    'WeightScalingRefit',
    'extract_features',
]
