"""Winograd's 3×3 convolution, which lets a CPU without bfloat16 train a ResNet sooner.

PyTorch has it only for the forward pass. The results are torch's own, except for rounding.
"""

import ctypes
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor, nn
from torch.library import custom_op

_G = torch.tensor([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
# From a kernel's 9 weights to its 36 transformed ones.
_TRANSFORM = torch.kron(_G, _G)


@cache
def _library() -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        source, built = Path(__file__).with_suffix('.c'), Path(folder, 'winograd.so')
        # Tuned for AMD, GCC 12 loads each operand again for every product, which is a third slower.
        flags = ['-O3', '-march=native', '-mtune=generic', '-fopenmp', '-shared', '-fPIC']
        subprocess.run(['cc', *flags, source, '-o', built], check=True)
        return ctypes.CDLL(str(built))


def _call(name: str, images: Tensor, other: Tensor, result: Tensor, outputs: int) -> None:
    (count, inputs, height, width), threads = images.shape, torch.get_num_threads()
    scratch = torch.empty(threads, _library().scratch_size(ctypes.c_long(inputs), ctypes.c_long(outputs)))
    pointers = [ctypes.c_void_p(array.data_ptr()) for array in (images, other, result, scratch)]
    _library()[name](*pointers, *map(ctypes.c_long, (threads, count, height, width, inputs, outputs)))


def _channels_last(images: Tensor) -> Tensor:
    return images.contiguous(memory_format=torch.channels_last)


def _empty_result(images: Tensor, weight: Tensor) -> Tensor:
    shape = (images.shape[0], weight.shape[0], *images.shape[2:])
    return torch.empty(shape, memory_format=torch.channels_last)


# As operators, the two can stand in a compiled network.
@custom_op('winograd::convolve', mutates_args=())
def _convolve(images: Tensor, weight: Tensor) -> Tensor:
    kernels, result = _TRANSFORM @ weight.permute(2, 3, 1, 0).reshape(9, -1), _empty_result(images, weight)
    _call('convolve', _channels_last(images), kernels, result, len(weight))
    return result


@custom_op('winograd::weight_gradient', mutates_args=())
def _weight_gradient(images: Tensor, gradient: Tensor, weight: Tensor) -> Tensor:
    outputs, inputs = weight.shape[:2]
    parts = torch.zeros(torch.get_num_threads(), len(_TRANSFORM), inputs * outputs)
    _call('kernel_gradient', _channels_last(images), _channels_last(gradient), parts, outputs)
    summed = (_TRANSFORM.T @ parts.sum(0)).view(3, 3, inputs, outputs)
    return torch.empty_like(weight).copy_(summed.permute(3, 2, 0, 1))


def _backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor | None]:
    images, weight = ctx.saved_tensors
    return (
        _convolve(gradient, weight.flip(2, 3).transpose(0, 1)) if ctx.needs_input_grad[0] else None,
        _weight_gradient(images, gradient, weight) if ctx.needs_input_grad[1] else None,
    )


_convolve.register_fake(_empty_result)
_convolve.register_autograd(
    _backward, setup_context=lambda ctx, inputs, output: ctx.save_for_backward(*inputs)
)
_weight_gradient.register_fake(lambda images, gradient, weight: torch.empty_like(weight))


def suits(layer: nn.Conv2d, images: Tensor) -> bool:
    geometry = (layer.kernel_size, layer.stride, layer.padding, layer.dilation, layer.groups)
    return (
        geometry == ((3, 3), (1, 1), (1, 1), (1, 1), 1)
        and (layer.padding_mode, layer.bias) == ('zeros', None)
        and (images.ndim, images.dtype, images.device.type) == (4, torch.float32, 'cpu')
        and layer.weight.dtype == torch.float32
        and not torch.is_autocast_enabled('cpu')
        and images.shape[1] == layer.in_channels
        # With more channels, transforming the kernels costs what is saved.
        and max(layer.in_channels, layer.out_channels) <= 128
        and layer.in_channels % 16 == layer.out_channels % 16 == 0
        and images.shape[2] % 4 == images.shape[3] % 4 == 0
    )


@contextmanager
def winograd() -> Iterator[None]:
    """Use it in every ``nn.Conv2d`` that it suits."""
    usual = nn.Conv2d.forward

    def forward(layer: nn.Conv2d, images: Tensor) -> Tensor:
        return _convolve(images, layer.weight) if suits(layer, images) else usual(layer, images)

    with patch.object(nn.Conv2d, 'forward', forward):
        yield
