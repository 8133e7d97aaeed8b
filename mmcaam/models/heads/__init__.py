from .invariant_head import InvariantHead
from .stream_head import PlainHead, StreamHead

__all__ = ['InvariantHead', 'PlainHead', 'StreamHead']
