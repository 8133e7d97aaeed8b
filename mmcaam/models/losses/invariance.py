"""The two terms of equation A17."""

from mmpretrain.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional

from mmcaam.causal.invariance import membership_of, split_means, weight_variance
from mmcaam.utils.errors import UserError

from ..heads import InvariantHead
from .iteration import Iteration


def _invariant_head(term: nn.Module, iteration: Iteration) -> InvariantHead:
    if not isinstance(iteration.head, InvariantHead):
        raise UserError(
            f'{type(term).__name__} needs an InvariantHead, not a {type(iteration.head).__name__}. '
            'Change model.head, or set the term to None.'
        )
    return iteration.head


@MODELS.register_module()
class SplitRiskTerm(nn.Module):
    """The sum over splits of each one's mean cross-entropy. Rows of no split are left out.

    Args:
        loss_weight: 1 / m makes it the mean over splits, as in the authors' code.
    """

    classifies = True

    def __init__(self, loss_weight: float = 1.0) -> None:
        super().__init__()
        self.loss_weight = loss_weight

    def forward(self, iteration: Iteration) -> Tensor:
        risks = functional.cross_entropy(iteration.logits['causal'], iteration.targets, reduction='none')
        membership = membership_of(iteration.batch.splits, _invariant_head(self, iteration).num_splits)
        return self.loss_weight * split_means(risks[:, None], membership).sum()


@MODELS.register_module()
class WeightVarianceTerm(nn.Module):
    """Pulls the splits' classifiers together (equation A18).

    Args:
        loss_weight: The paper's λ for its head of 10 × 512 weights. It pulls as hard in any other head.
    """

    classifies = False

    def __init__(self, loss_weight: float = 5e5) -> None:
        super().__init__()
        self.loss_weight = loss_weight

    def forward(self, iteration: Iteration) -> Tensor:
        return self.loss_weight * weight_variance(_invariant_head(self, iteration).split_parameters('weight'))
