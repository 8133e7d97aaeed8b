import torch
from mmengine.dist import all_reduce
from torch import Tensor, nn

from mmcaam.causal.direction import projection
from mmcaam.utils.errors import UserError, require_range


class HeadDirection(nn.Module):
    """The moving sum of the batches' mean features, which leans towards the frequent classes."""

    moving_sum: Tensor

    def __init__(self, channels: int, momentum: float) -> None:
        super().__init__()
        require_range('momentum of the head direction', momentum, 0, 1)
        self.momentum = momentum
        self.register_buffer('moving_sum', torch.zeros(channels))

    @torch.no_grad()
    def update(self, features: Tensor) -> None:
        mean = features.float().mean(0)
        all_reduce(mean, 'mean')
        # Mixed precision skips a step that overflows, and the sum must survive it too.
        self.moving_sum.copy_(mean.nan_to_num(0, 0, 0) + self.momentum * self.moving_sum)

    def forward(self, normalized: Tensor, groups: int) -> Tensor:
        """Return the part of the features (N, C) that lies along the direction."""
        if not self.moving_sum.any():
            raise UserError(
                'TDEHead has no head direction yet: training collects it.\n'
                'Train the model or load weights that were trained with this head, or set model.head.alpha=0.'
            )
        return projection(normalized, self.moving_sum.to(normalized.dtype), groups)
