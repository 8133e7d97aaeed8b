from typing import Any

from mmpretrain.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional

from mmcaam.causal.invariance import split_means
from mmcaam.structures import NO_SPLIT
from mmcaam.utils.errors import UserError, require_choice

from .step import Step


@MODELS.register_module()
class CrossEntropyTerm(nn.Module):
    """The mean cross-entropy of one stream's logits (equation 4).

    Args:
        stream: ``causal``, or ``mixed`` for CaaM's XE(f).
        rows: ``all``, or ``uniform`` for the rows that were drawn from the whole data set.
    """

    def __init__(self, stream: str = 'causal', rows: str = 'all', loss_weight: float = 1.0) -> None:
        super().__init__()
        require_choice('rows of CrossEntropyTerm', rows, ('all', 'uniform'))
        self.stream = stream
        self.rows = rows
        self.loss_weight = loss_weight

    def check_sampler(self, sampler: Any) -> None:
        if self.rows == 'uniform' and getattr(sampler, 'uniform_share', 1) == 0:
            raise UserError(
                "A CrossEntropyTerm has rows='uniform', but the sampler draws no such rows.\n"
                "Set rows='all', or raise train_dataloader.sampler.uniform_share."
            )

    def forward(self, step: Step) -> Tensor:
        if self.stream not in step.logits:
            raise UserError(
                f"A CrossEntropyTerm has stream='{self.stream}', but {type(step.head).__name__} scores only: "
                f'{", ".join(step.logits)}. Change the term, or set it to None.'
            )
        risks = functional.cross_entropy(step.logits[self.stream], step.targets, reduction='none')
        if self.rows == 'all':
            return self.loss_weight * risks.mean()
        is_uniform = step.batch.splits == NO_SPLIT
        return self.loss_weight * split_means(risks[:, None], is_uniform[:, None]).sum()
