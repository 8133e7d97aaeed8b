from mmpretrain.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional

from mmcaam.causal.invariance import split_means
from mmcaam.structures import NO_SPLIT
from mmcaam.utils.errors import UserError, require_choice

from ..parts import Setup
from .iteration import Iteration


@MODELS.register_module()
class CrossEntropyTerm(nn.Module):
    """The mean cross-entropy of one stream's logits (equation 4).

    Args:
        stream: ``causal``, or ``mixed`` for CaaM's XE(f).
        rows: ``all``, or ``uniform`` for the rows that were drawn from the whole data set.
    """

    classifies = True

    def __init__(self, stream: str = 'causal', rows: str = 'all', loss_weight: float = 1.0) -> None:
        super().__init__()
        require_choice('rows of CrossEntropyTerm', rows, ('all', 'uniform'))
        self.stream = stream
        self.classifies = stream == 'causal'
        self.rows = rows
        self.loss_weight = loss_weight

    def check_setup(self, setup: Setup) -> None:
        if self.rows == 'uniform' and getattr(setup.sampler, 'uniform_share', 1) == 0:
            raise UserError(
                "A CrossEntropyTerm has rows='uniform', but the sampler draws no such rows.\n"
                "Set rows='all', or raise train_dataloader.sampler.uniform_share."
            )

    def forward(self, iteration: Iteration) -> Tensor:
        if self.stream not in iteration.logits:
            raise UserError(
                f"A CrossEntropyTerm has stream='{self.stream}', but the head scores only: "
                f'{", ".join(iteration.logits)}. Change the term, or set it to None.'
            )
        risks = functional.cross_entropy(iteration.logits[self.stream], iteration.targets, reduction='none')
        if self.rows == 'all':
            return self.loss_weight * risks.mean()
        is_uniform = iteration.batch.splits == NO_SPLIT
        return self.loss_weight * split_means(risks[:, None], is_uniform[:, None]).sum()
