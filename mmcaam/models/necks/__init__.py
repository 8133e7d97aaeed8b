from .caam_neck import CaaMNeck
from .focused_pooling import FocusedPooling
from .modulated_attention import ModulatedAttention
from .object_pooling import ObjectPooling

__all__ = ['CaaMNeck', 'FocusedPooling', 'ModulatedAttention', 'ObjectPooling']
