from .caam_neck import CaaMNeck
from .modulated_attention import ModulatedAttention

__all__ = ['CaaMNeck', 'ModulatedAttention']
