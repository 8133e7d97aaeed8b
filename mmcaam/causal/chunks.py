from collections.abc import Callable

import torch
from torch import Tensor

# Rows that are scored at a time, which bounds the logits' memory.
CHUNK = 4096


def in_chunks(values_of: Callable[[Tensor], Tensor], count: int, size: int = CHUNK) -> Tensor:
    """Return the values (count, ...) of a function of row numbers (n,), which gets a few at a time."""
    first, *others = torch.arange(count).split(size)
    values = values_of(first)
    # One block: small results, kept between large intermediate ones, would fragment the heap.
    block = values.new_empty(count, *values.shape[1:])
    block[first] = values
    for rows in others:
        block[rows] = values_of(rows)
    return block
