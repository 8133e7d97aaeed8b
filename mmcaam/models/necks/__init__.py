from .caam_neck import CaaMNeck
from .modulated_attention import ModulatedAttention
from .object_pooling import ObjectPooling

__all__ = ['CaaMNeck', 'ModulatedAttention', 'ObjectPooling']
