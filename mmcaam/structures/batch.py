from dataclasses import dataclass

from torch import Tensor

NO_SPLIT = -1
"""The split of a row that was drawn from the whole data set."""


@dataclass(frozen=True)
class Batch:
    """What training knows of a batch's N images. It takes the place of N ``DataSample`` objects.

    Context labels are left out on purpose: no loss can read them by accident.

    Attributes:
        labels: Classes, (N,).
        indices: Positions in the outermost data set, (N,).
        splits: The split that each row was drawn from, or ``NO_SPLIT``, (N,).
        mixing: After mixup, each row's share in each mixed image, (N, N). Otherwise None.
        sizes: If the rows are in the order of their splits, with the uniform ones last, each run's length.
    """

    labels: Tensor
    indices: Tensor
    splits: Tensor
    mixing: Tensor | None = None
    sizes: tuple[int, ...] = ()
