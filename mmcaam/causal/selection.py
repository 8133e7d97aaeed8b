"""Choosing between candidate classifiers on validation data, for the class balance expected in use."""

import torch
from torch import Tensor


def prior_weights(labels: Tensor, prior: Tensor, train_counts: Tensor) -> Tensor:
    """Return weights (N,) that sum to 1, under which the samples' classes follow ``prior`` (K,).

    A class without samples passes its share to the one that is closest to it in training size, whose
    accuracy will move most like its own.
    """
    counts = labels.bincount(minlength=len(prior))
    present, absent = counts.nonzero()[:, 0], (counts == 0).nonzero()[:, 0]
    sizes = train_counts.clamp(min=1).log()
    stand_ins = present[(sizes[absent, None] - sizes[present]).abs().argmin(1)]
    shares = prior.index_add(0, stand_ins, prior[absent]) / prior.sum()
    return shares[labels] / counts[labels]


def surest_gain(hits: Tensor, weights: Tensor) -> int:
    """Return the candidate whose gain over the first one, less that gain's standard error, is largest.

    So a correction that only wins by chance loses to the first candidate, which should be no correction.

    Args:
        hits: Whether each of A candidates is right on each sample, (A, N).
        weights: The samples' weights, (N,).
    """
    changes = hits.float() - hits[0].float()
    gains = changes @ weights
    errors = torch.linalg.vector_norm((changes - gains[:, None]) * weights, dim=1)
    return int((gains - errors).argmax())
