from .linear import LinearLayer

__all__ = ['LinearLayer']
