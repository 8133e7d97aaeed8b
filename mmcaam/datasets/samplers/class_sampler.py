"""The sampler that draws a class first, and then one of its samples."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from mmpretrain.registry import DATA_SAMPLERS

from mmcaam.structures import NO_SPLIT
from mmcaam.utils.errors import require_range

from ..inspection import columns
from .draw_sampler import Draw, DrawSampler, cycled


@DATA_SAMPLERS.register_module()
class ClassSampler(DrawSampler):
    """Draws a class in proportion to a power of its size. Such draws make up split 0.

    Other arguments are as for :class:`DrawSampler`.

    Args:
        power: 0 draws classes equally, 0.5 is square-root sampling, and −1 is BBN's reversed sampling.
    """

    def __init__(
        self,
        dataset: Any,
        power: float = 0.0,
        uniform_share: float = 0.0,
        repeats: int = 1,
        seed: int | None = None,
    ) -> None:
        require_range('power of ClassSampler', power, -4, 4)
        super().__init__(dataset, uniform_share, repeats, seed)
        _, classes, sizes = np.unique(
            columns(dataset, 'gt_label')[0], return_inverse=True, return_counts=True
        )
        weights = sizes[classes] ** (power - 1.0)
        self.chances = weights / weights.sum()

    def __iter__(self) -> Iterator[Draw]:
        rng = np.random.default_rng([self.seed, self.epoch])
        is_uniform = self.is_uniform()
        samples = rng.choice(self.num_samples, (len(self), self.world_size), p=self.chances)
        uniform = cycled(np.arange(self.num_samples), is_uniform.sum() * self.world_size, rng)
        samples[is_uniform] = uniform.reshape(-1, self.world_size)
        return map(Draw, samples[:, self.rank].tolist(), np.where(is_uniform, NO_SPLIT, 0).tolist())
