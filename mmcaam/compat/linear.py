"""torch gives single-precision linear layers to MKL, which on AMD's processors has half of oneDNN's speed."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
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
    is_single = all(part.dtype == torch.float32 for part in parts)
    if needs_gradient or not (has_usual_bias and is_single and weight.ndim == 2):
        return functional.linear(input, weight, bias)
    return torch.ops.mkldnn._linear_pointwise(input, weight, bias, 'none', [], '')


def fast_linear_layers(device: torch.device) -> AbstractContextManager:
    """Within it, linear layers that need no gradient run in oneDNN, unless they are traced or rounded."""
    suits = (
        device.type == 'cpu'
        and not (torch.compiler.is_compiling() or torch.jit.is_tracing() or torch.is_autocast_enabled('cpu'))
        and torch.backends.mkldnn.is_available()
        and torch.backends.mkldnn.enabled
        and torch.backends.cpu.get_cpu_capability().startswith('AVX')
    )
    return _OneDNNLinear() if suits else nullcontext()
