"""torch gives single-precision linear layers to MKL, which on AMD's processors has half of oneDNN's speed."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.nn import Parameter, functional
from torch.overrides import TorchFunctionMode


class _OneDNNLinear(TorchFunctionMode):
    def __torch_function__(
        self, func: Callable, types: Any, args: tuple = (), kwargs: dict | None = None
    ) -> Any:
        return (_linear if func is functional.linear else func)(*args, **kwargs or {})


def _linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    parts = [input, weight] if bias is None else [input, weight, bias]
    needs_gradient = torch.is_grad_enabled() and any(part.requires_grad for part in parts)
    # The kernel misreads a bias whose entries are not side by side, and broadcasts none.
    has_usual_bias = bias is None or (bias.is_contiguous() and bias.shape == weight.shape[:1])
    is_plain = all(type(part) in (Tensor, Parameter) and part.layout == torch.strided for part in parts)
    # An inner network may turn mixed precision on.
    is_single = all(part.dtype == torch.float32 for part in parts) and not torch.is_autocast_enabled('cpu')
    if (
        needs_gradient
        or input.is_nested
        or not (is_plain and is_single and weight.ndim == 2 and has_usual_bias)
    ):
        return functional.linear(input, weight, bias)
    return torch.ops.mkldnn._linear_pointwise(input, weight, bias, 'none', [], '')


def fast_linear_layers(device: torch.device) -> AbstractContextManager:
    """Within it, single-precision linear layers that need no gradient run in oneDNN, unless traced."""
    suits = (
        device.type == 'cpu'
        and not (torch.compiler.is_compiling() or torch.jit.is_tracing())
        and torch.backends.mkldnn.is_available()
        and torch.backends.mkldnn.enabled
        and torch.backends.cpu.get_cpu_capability().startswith('AVX')
    )
    return _OneDNNLinear() if suits else nullcontext()
