from .invariant_head import InvariantHead
from .invariant_tde_head import InvariantTDEHead
from .memory_head import MemoryHead
from .prototype_head import PrototypeHead
from .stream_head import PlainHead, StreamHead
from .tde_head import TDEHead

__all__ = [
    'InvariantHead',
    'InvariantTDEHead',
    'MemoryHead',
    'PlainHead',
    'PrototypeHead',
    'StreamHead',
    'TDEHead',
]
