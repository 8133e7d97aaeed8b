"""The paper's search for a partition: maximise the invariant loss (equations 7 and A21 to A23)."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from .invariance import invariant_loss, risks_and_scale_gradients

MOMENTUM = 0.9
# The first batch's objective is scaled to this size, so that one learning rate suits any penalty weight.
OBJECTIVE_SIZE = 50


def sample_membership(theta: Tensor, generator: torch.Generator) -> Tensor:
    """Equations A22 and A23: draw one-hot rows from logits (..., m), with the soft sample's gradient."""
    noise = -torch.empty_like(theta).exponential_(generator=generator).log()
    soft = (theta + noise).softmax(-1)
    return functional.one_hot(soft.argmax(-1), theta.shape[-1]) + (soft - soft.detach())


@torch.enable_grad()
def maximise_invariant_loss(
    logits: Tensor,
    labels: Tensor,
    num_splits: int,
    generator: torch.Generator,
    rates: Sequence[float],
    batch_size: int,
    penalty_weight: float,
) -> Tensor:
    """Return each sample's split (N,), given the biased classifier's logits (N, K).

    The search is SGD with momentum on θ (N, m), for an epoch at each of the ``rates``. A row of θ
    has a gradient in one batch of each epoch, and momentum then multiplies that by ``1 / (1 − momentum)``.
    That whole move is made at once. No batch then depends on another of its epoch, so they run together.

    Batches matter: on all the data at once, the objective is largest for splits of a few samples.
    """
    sample_terms = risks_and_scale_gradients(logits.detach(), labels)
    count = len(labels)
    theta = torch.randn(count, num_splits, generator=generator, dtype=logits.dtype)
    batch_size = min(batch_size, count)
    # The last batch is filled up with rows that belong to no split.
    padding = -count % batch_size
    is_sample = functional.pad(theta.new_ones(count), (0, padding)).view(-1, batch_size, 1)
    scale = None
    for rate in rates:
        order = torch.randperm(count, generator=generator)
        batches = functional.pad(order, (0, padding)).view(-1, batch_size)
        batch_theta = theta[batches].requires_grad_()
        membership = is_sample * sample_membership(batch_theta, generator)
        objectives = invariant_loss(sample_terms[batches], membership, penalty_weight)
        if scale is None:
            scale = OBJECTIVE_SIZE / objectives[0].detach().clamp(min=1e-12)
        (gradient,) = torch.autograd.grad(scale * objectives.sum(), batch_theta)
        theta[order] += rate / (1 - MOMENTUM) * gradient.flatten(0, 1)[:count]
    return theta.argmax(1)
