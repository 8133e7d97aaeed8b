"""An optimiser's saved state holds how it ran, which need not suit the device that resumes it."""

import torch
from torch import Tensor
from torch.optim import Optimizer

# These choose kernels, and are no part of the recipe.
IMPLEMENTATION_KEYS = ('capturable', 'foreach', 'fused')


def fit_to_optimizer(saved: dict, optimizer: Optimizer) -> None:
    """Give a saved state this optimiser's kernels, and its parameters' layout, which fused ones need."""
    for saved_group, group in zip(saved['param_groups'], optimizer.param_groups, strict=False):
        saved_group.update({key: group[key] for key in IMPLEMENTATION_KEYS if key in group})
        for number, parameter in zip(saved_group['params'], group['params'], strict=False):
            state = saved['state'].get(number, {})
            for key, value in state.items():
                if isinstance(value, Tensor) and value.ndim and value.shape == parameter.shape:
                    state[key] = torch.empty_like(parameter).copy_(value)
