"""The runner, and the hooks, searches, refits and memories that configs name."""

# ruff: noqa: F401
from .features.feature_pass import extract_features
from .hooks.baseline_hooks import LossAveragesHook, MemoryHook
from .hooks.dde_hook import DDEHook
from .hooks.elastic_hook import ElasticHook
from .hooks.finishing_hooks import AlphaHook, CalibrationHook, RefitHook
from .hooks.foster_hooks import BoostingHook, CompressionHook
from .hooks.frozen_blocks_hook import FrozenBlocksHook
from .hooks.partition_hook import PartitionHook
from .hooks.pretrained_hooks import NamesHook, ProbeHook, ProbeStartHook
from .hooks.sampler_hooks import SampleWeightHook
from .hooks.stage_hook import StageHook
from .hooks.step_hooks import (
    BalancedFinetuneHook,
    BiasCorrectionHook,
    ImprintHook,
    PrototypeHook,
    TopologyHook,
)
from .hooks.tail_step_hooks import FittedAlphaHook, PrototypeAlignmentHook, WeightScalingHook
from .hooks.training_hooks import ProgressHook
from .memories.fisher import FisherMemory
from .memories.images import GraphMemory, ImageMemory
from .memories.memory import FeatureMemory, MeanMemory, Memory
from .memories.mnemonics import MnemonicsMemory
from .runners.staged_runner import StagedRunner
from .stage.context import Kept, Stage, StagePlan
from .strategies.refits import (
    ClassMeanRefit,
    DoubtRefit,
    GroupBalancedRefit,
    LogitAdjustmentRefit,
    OffsetRefit,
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

__all__ = [name for name, value in list(globals().items()) if callable(value)]
