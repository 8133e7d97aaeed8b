"""The sampler that fills a batch by split."""

import math
from collections.abc import Iterator, Sized
from typing import NamedTuple

import numpy as np
import torch
from mmengine.dist import get_dist_info, sync_random_seed
from mmpretrain.registry import DATA_SAMPLERS
from torch import Tensor
from torch.utils.data import Sampler

from mmcaam.structures import NO_SPLIT
from mmcaam.utils.errors import UserError, require_count, require_range


class Draw(NamedTuple):
    """A sample, and the split it was drawn from. The split travels with the index, so workers see it."""

    sample: int
    split: int


@DATA_SAMPLERS.register_module()
class SplitSampler(Sampler):
    """Draws from every split in turn, so that each batch holds all splits in equal parts.

    An epoch's length does not depend on the partition. By default it is the data set's, so a method with
    this sampler sees as many images as its baseline.

    Args:
        dataset: The training set.
        num_splits: The paper's m.
        uniform_share: The share of draws that are from the whole data set, and belong to no split.
        repeats: Draws in an epoch, as a multiple of the data set's size.
        seed: The same on every rank.

    Attributes:
        splits: Each sample's split (N,). ``PartitionHook`` sets it.
    """

    def __init__(
        self,
        dataset: Sized,
        num_splits: int = 4,
        uniform_share: float = 0.0,
        repeats: int = 1,
        seed: int | None = None,
    ) -> None:
        require_count('num_splits of SplitSampler', num_splits)
        require_count('repeats of SplitSampler', repeats)
        require_range('uniform_share of SplitSampler', uniform_share, 0, 0.9)
        if num_splits > len(dataset):
            raise UserError(
                f'The sampler has {num_splits} splits, but there are only {len(dataset)} training samples.\n'
                'Lower train_dataloader.sampler.num_splits, or add images.'
            )
        self.num_splits = num_splits
        self.uniform_share = uniform_share
        self.repeats = repeats
        self.seed = sync_random_seed() if seed is None else seed
        self.rank, self.world_size = get_dist_info()
        self.epoch = 0
        self.splits: Tensor = torch.arange(len(dataset)) % num_splits

    def __len__(self) -> int:
        return math.ceil(self.repeats * len(self.splits) / self.world_size)

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __iter__(self) -> Iterator[Draw]:
        rng = np.random.default_rng([self.seed, self.epoch])
        sources = self._sources()
        samples = np.empty((len(self), self.world_size), dtype=np.int64)
        for source in np.unique(sources):
            members = np.flatnonzero(self.splits.numpy() == source)
            # A search may leave a split empty. Its classifier then learns from all the data.
            pool = members if len(members) else np.arange(len(self.splits))
            needed = np.count_nonzero(sources == source) * self.world_size
            rounds = rng.permuted(np.tile(pool, (math.ceil(needed / len(pool)), 1)), axis=1)
            samples[sources == source] = rounds.ravel()[:needed].reshape(-1, self.world_size)
        return map(Draw, samples[:, self.rank].tolist(), sources.tolist())

    def _sources(self) -> np.ndarray:
        """Return the split of each draw: the splits in turn, with uniform draws evenly between them."""
        is_uniform = np.diff(np.floor(np.arange(len(self) + 1) * self.uniform_share)) > 0
        return np.where(is_uniform, NO_SPLIT, (np.cumsum(~is_uniform) - 1) % self.num_splits)
