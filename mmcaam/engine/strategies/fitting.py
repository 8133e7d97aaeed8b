"""What the hooks that fit on cached features share."""

import math

from mmcaam.causal.descent import Descent
from mmcaam.utils.errors import require_count, require_range


def checked_descent(
    owner: object, epochs: int, lr: float, weight_decay: float = 0.0, batch_size: int = 128
) -> Descent:
    for name, count in dict(epochs=epochs, batch_size=batch_size).items():
        require_count(f'{name} of {type(owner).__name__}', count)
    for name, value in dict(lr=lr, weight_decay=weight_decay).items():
        require_range(f'{name} of {type(owner).__name__}', value, 0, math.inf)
    return Descent(epochs, lr, weight_decay, batch_size)
