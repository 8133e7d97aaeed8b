"""Keep networks out of the channels-last layout where oneDNN mishandles it (its issue 6035)."""

import torch
from torch import nn

_ONEDNN_BLOCK = 16


def fastest_safe_format(network: nn.Module) -> torch.memory_format:
    """In channels-last, a narrow, strided 1 × 1 convolution overruns a buffer in its backward pass."""
    is_unsafe = any(
        isinstance(layer, nn.Conv2d)
        and layer.kernel_size == (1, 1)
        and layer.stride != (1, 1)
        and layer.in_channels // layer.groups < _ONEDNN_BLOCK
        for layer in network.modules()
    )
    return torch.contiguous_format if is_unsafe else torch.channels_last
