"""The sampler that fills a batch by split."""

from collections.abc import Iterator, Sized

import numpy as np
import torch
from mmpretrain.registry import DATA_SAMPLERS
from torch import Tensor

from mmcaam.structures import NO_SPLIT
from mmcaam.utils.errors import UserError, require_count

from .draw_sampler import Draw, DrawSampler, cycled


@DATA_SAMPLERS.register_module()
class SplitSampler(DrawSampler):
    """Draws from every split in turn, so that each batch holds all splits in equal parts.

    An epoch's length does not depend on the partition. Other arguments are as for :class:`DrawSampler`.

    Args:
        num_splits: The paper's m.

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
        if num_splits > len(dataset):
            raise UserError(
                f'The sampler has {num_splits} splits, but there are only {len(dataset)} training samples.\n'
                'Lower train_dataloader.sampler.num_splits, or add images.'
            )
        super().__init__(dataset, uniform_share, repeats, seed)
        self.num_splits = num_splits
        self.splits: Tensor = torch.arange(len(dataset)) % num_splits

    def __iter__(self) -> Iterator[Draw]:
        rng = np.random.default_rng([self.seed, self.epoch])
        is_uniform = self.is_uniform()
        sources = np.where(is_uniform, NO_SPLIT, (np.cumsum(~is_uniform) - 1) % self.num_splits)
        samples = np.empty((len(self), self.world_size), dtype=np.int64)
        for source in np.unique(sources):
            members = np.flatnonzero(self.splits.numpy() == source)
            # A search may leave a split empty. Its classifier then learns from all the data.
            pool = members if len(members) else np.arange(len(self.splits))
            needed = np.count_nonzero(sources == source) * self.world_size
            samples[sources == source] = cycled(pool, needed, rng).reshape(-1, self.world_size)
        return map(Draw, samples[:, self.rank].tolist(), sources.tolist())
