from .modulated_attention import ModulatedAttention

__all__ = ['ModulatedAttention']
