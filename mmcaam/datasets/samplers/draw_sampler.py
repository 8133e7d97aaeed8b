"""The base of samplers that say where each row was drawn from."""

import math
from collections.abc import Sized
from typing import NamedTuple

import numpy as np
from mmengine.dist import get_dist_info, sync_random_seed
from torch.utils.data import Sampler

from mmcaam.utils.errors import require_count, require_range


class Draw(NamedTuple):
    """A sample, and the split it was drawn from. The split travels with the index, so workers see it."""

    sample: int
    split: int


def cycled(pool: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Draw from a pool, in a new order each time that it is used up."""
    return rng.permuted(np.tile(pool, (math.ceil(count / len(pool)), 1)), axis=1).ravel()[:count]


class DrawSampler(Sampler):
    """An epoch is as long as the data set, so a method sees as many images as its baseline.

    Args:
        dataset: The training set.
        uniform_share: The share of draws that are from the whole data set, and belong to no split.
        repeats: Draws in an epoch, as a multiple of the data set's size.
        seed: The same on every rank.
    """

    def __init__(self, dataset: Sized, uniform_share: float, repeats: int, seed: int | None) -> None:
        require_count(f'repeats of {type(self).__name__}', repeats)
        require_range(f'uniform_share of {type(self).__name__}', uniform_share, 0, 0.9)
        self.num_samples = len(dataset)
        self.uniform_share = uniform_share
        self.repeats = repeats
        self.seed = sync_random_seed() if seed is None else seed
        self.rank, self.world_size = get_dist_info()
        self.epoch = 0

    def __len__(self) -> int:
        return math.ceil(self.repeats * self.num_samples / self.world_size)

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def is_uniform(self) -> np.ndarray:
        """Return which of a rank's draws are uniform. They are spread evenly between the others."""
        return np.diff(np.floor(np.arange(len(self) + 1) * self.uniform_share)) > 0
