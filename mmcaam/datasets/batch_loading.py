"""Loading training batches so that each depends on nothing but its place in the run."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch
from mmengine.dist import get_rank
from torch.utils.data import DataLoader, Dataset

from mmcaam.structures import NO_SPLIT
from mmcaam.utils.seeding import DATA, seed_cpu_generators

from .samplers.draw_sampler import Draw

# A training set of up to so many bytes is kept on the device.
MAX_RESIDENT_BYTES = 2**30


class BatchRequest(NamedTuple):
    """What the main process tells a worker."""

    draws: list[Draw]
    key: tuple[int, ...]


class BatchRequests:
    """Gives each of a batch sampler's batches a key from which its augmentation is seeded."""

    def __init__(self, batch_sampler: Any, seed: int) -> None:
        self.batch_sampler = batch_sampler
        self.seed = seed
        self.epoch = 0

    @property
    def sampler(self) -> Any:
        return self.batch_sampler.sampler

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch
        if hasattr(self.sampler, 'set_epoch'):
            self.sampler.set_epoch(epoch)

    def __len__(self) -> int:
        return len(self.batch_sampler)

    def __iter__(self) -> Iterator[BatchRequest]:
        first: list[Draw] = []
        for number, batch in enumerate(self.batch_sampler):
            draws = [draw if isinstance(draw, Draw) else Draw(draw, NO_SPLIT) for draw in batch]
            first = first or draws
            # Batch norm needs two images, so one that is left over gets the epoch's first for company.
            if len(draws) == 1 and len(first) > 1:
                draws.append(first[0])
            yield BatchRequest(draws, (self.seed, DATA, get_rank(), self.epoch, number))


class BatchSource(Dataset):
    """Serves whole batches of any data set, and adds the ``indices`` and ``splits`` of their rows.

    Other attributes are the data set's own, which is what hooks expect of ``dataloader.dataset``.

    Args:
        map_fn: Reads a batch's samples, as ``map`` does. Threads will do only for a pipeline without chance.
    """

    def __init__(self, dataset: Any, collate_fn: Callable, map_fn: Callable = map) -> None:
        self.source = dataset
        self.collate_fn = collate_fn
        self.map_fn = map_fn

    def __getattr__(self, name: str) -> Any:
        # While a worker unpickles this object, there is no `source` yet.
        if name == 'source':
            raise AttributeError(name)
        return getattr(self.source, name)

    def __len__(self) -> int:
        return len(self.source)

    def __getitem__(self, request: BatchRequest) -> dict:
        indices, splits = zip(*request.draws, strict=True)
        if getattr(self.source, 'serves_batches', False):
            batch = self.source.get_batch(indices)
        else:
            seed_cpu_generators(*request.key)
            batch = self.collate_fn(list(self.map_fn(self.source.__getitem__, indices)))
        return batch | {'indices': torch.tensor(indices), 'splits': torch.tensor(splits)}


class ResidentBatchSource(BatchSource):
    """Holds all images on the model's device, so that an iteration sends it nothing but indices."""

    def __init__(self, dataset: Any, collate_fn: Callable, device: str) -> None:
        super().__init__(dataset, collate_fn)
        whole = dataset.get_batch(range(len(dataset)))
        # (N, H, W, 3), so that a batch comes out channels-last.
        self._pixels = whole['inputs'].permute(0, 2, 3, 1).to(device)
        self._labels = whole['labels'].to(device)

    @staticmethod
    def suits(dataset: Any) -> bool:
        return (
            getattr(dataset, 'serves_batches', False)
            and len(dataset) * dataset.get_batch([0])['inputs'].nbytes <= MAX_RESIDENT_BYTES
        )

    def __getitem__(self, request: BatchRequest) -> dict:
        indices, splits = map(torch.tensor, zip(*request.draws, strict=True))
        rows = indices.to(self._labels.device, non_blocking=True)
        inputs = self._pixels.index_select(0, rows).permute(0, 3, 1, 2)
        return {'inputs': inputs, 'labels': self._labels[rows], 'indices': indices, 'splits': splits}


def load_by_request(loader: DataLoader, seed: int, device: str | None = None) -> DataLoader:
    """Rebuild a loader on :class:`BatchRequests` and :class:`BatchSource`.

    Workers then hold no state, so a resumed run loads the same batches with any number of them.
    With a ``device``, a data set that serves whole batches is kept there, and needs no workers.
    """
    requests = BatchRequests(loader.batch_sampler, seed)
    if device and ResidentBatchSource.suits(loader.dataset):
        source = ResidentBatchSource(loader.dataset, loader.collate_fn, device)
        return DataLoader(source, sampler=requests, batch_size=None, collate_fn=dict)
    return DataLoader(
        BatchSource(loader.dataset, loader.collate_fn),
        sampler=requests,
        batch_size=None,
        collate_fn=dict,
        num_workers=loader.num_workers,
        pin_memory=loader.pin_memory,
        timeout=loader.timeout,
        worker_init_fn=loader.worker_init_fn,
        multiprocessing_context=loader.multiprocessing_context,
        prefetch_factor=loader.prefetch_factor,
        persistent_workers=loader.persistent_workers,
    )
