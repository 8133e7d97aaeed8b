"""Telling images that are like no class, by their angle to the classes' mean features."""

from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn import functional

from .refits import class_means

# The share of held-out training images that may look unknown.
DOUBTED_SHARE = 0.035
# Where classes are far apart, the threshold moves this far towards a stranger's score, to leave room for
# images in new surroundings.
SLACK = 2 / 3
SAMPLE_SIZE = 4096


class Familiarity(NamedTuple):
    """An image is known if its cosine to one of the ``prototypes`` (P, C) reaches the ``threshold``.

    Attributes:
        labels: Each prototype's class (P,). A merged class has several.
    """

    prototypes: Tensor
    labels: Tensor
    threshold: float

    @classmethod
    def fit(cls, features: Tensor, labels: Tensor, groups: Tensor) -> Self:
        """Take the threshold from how each image (N, C) scores without the others of its group (N,)."""
        units, counts = functional.normalize(features.float()), labels.bincount()
        means = class_means(units, labels, len(counts))
        prototypes = functional.normalize(means)
        _, cells, sizes = (groups * len(counts) + labels).unique(return_inverse=True, return_counts=True)
        rows = torch.randperm(len(labels), generator=torch.Generator().manual_seed(0))[:SAMPLE_SIZE]
        own, cell = labels[rows], cells[rows]
        rest = (
            means[own] * counts[own, None] - class_means(units, cells, len(sizes))[cell] * sizes[cell, None]
        )
        # To the other classes, an image is a stranger.
        as_stranger = (units[rows] @ prototypes.T).scatter(1, own[:, None], -1).amax(1)
        scores = functional.cosine_similarity(units[rows], rest).maximum(as_stranger)
        scores = scores[sizes[cell] < counts[own]] if (sizes[cell] < counts[own]).any() else as_stranger
        lowest = scores.quantile(DOUBTED_SHARE, interpolation='lower')
        threshold = lowest - SLACK * (lowest - as_stranger.median()).clamp(min=0)
        return cls(prototypes, torch.arange(len(counts)), float(threshold))

    def is_unknown(self, features: Tensor) -> Tensor:
        return (functional.normalize(features.float()) @ self.prototypes.T).amax(1) < self.threshold
