from collections.abc import Callable

import torch
from mmengine.dist import all_reduce
from torch import Tensor, nn

from mmcaam.causal.direction import normalize_groups, projection
from mmcaam.utils.errors import UserError, require_range


class HeadDirection(nn.Module):
    """The moving sum of the batches' mean features, which leans towards the frequent classes.

    In an incremental step, the direction is β of this one, and 1 − β of the ``previous`` step's.
    """

    moving_sum: Tensor
    previous: Tensor
    beta: Tensor

    def __init__(self, channels: int, momentum: float) -> None:
        super().__init__()
        require_range('momentum of the head direction', momentum, 0, 1)
        self.momentum = momentum
        self.register_buffer('moving_sum', torch.zeros(channels))
        self.register_buffer('previous', torch.zeros(channels))
        self.register_buffer('beta', torch.tensor(1.0))

    def inherit_from(self, previous: 'HeadDirection') -> None:
        self.moving_sum.copy_(previous.moving_sum)
        self.previous.copy_(previous.moving_sum)

    def point_at(self, features: Tensor) -> None:
        """Take the direction from all the training features (N, C), where no training collects it."""
        self.moving_sum.copy_(features.float().mean(0))

    def blend_with_previous(self, beta: float) -> None:
        """Set β. After a step that left no direction, this step's own has to do."""
        self.beta.fill_(beta if self.previous.any() else 1)

    @torch.no_grad()
    def update(self, features: Tensor) -> None:
        mean = features.float().mean(0)
        all_reduce(mean, 'mean')
        # Mixed precision skips an iteration that overflows, and the sum must survive it too.
        self.moving_sum.copy_(mean.nan_to_num(0, 0, 0) + self.momentum * self.moving_sum)

    def remover(self, alpha: float | Tensor, groups: int) -> Callable[[Tensor], Tensor] | None:
        """Return what takes α times their part along the direction from normalised features, if anything."""
        if not isinstance(alpha, Tensor) and not alpha:
            return None
        return lambda normalized: normalized - alpha * self(normalized, groups)

    def forward(self, normalized: Tensor, groups: int) -> Tensor:
        """Return the part of the features (N, C) that lies along the direction."""
        if not torch.compiler.is_compiling() and not self.moving_sum.any():
            raise UserError(
                'TDEHead has no head direction yet: training collects it.\n'
                'Train the model or load weights that were trained with this head, or set model.head.alpha=0.'
            )
        previous, own = normalize_groups(torch.stack([self.previous, self.moving_sum]).float(), groups)
        return projection(
            normalized, torch.lerp(previous, own, self.beta.float()).to(normalized.dtype), groups
        )
