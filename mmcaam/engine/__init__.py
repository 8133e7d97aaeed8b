from .feature_pass import extract_features
from .hooks import PartitionHook
from .searches import Evidence, GumbelSearch, PartitionSearch, RandomSearch, RankedSearch, TrueContextSearch
from .staged_runner import StagedRunner

__all__ = [
    'Evidence',
    'GumbelSearch',
    'PartitionHook',
    'PartitionSearch',
    'RandomSearch',
    'RankedSearch',
    'StagedRunner',
    'TrueContextSearch',
    'extract_features',
]
