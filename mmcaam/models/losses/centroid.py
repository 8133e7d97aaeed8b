import torch
from mmpretrain.registry import MODELS
from torch import Tensor, nn

from mmcaam.utils.errors import UserError

from ..heads import MemoryHead
from .iteration import Iteration


@MODELS.register_module()
class CentroidTerm(nn.Module):
    """OLTR's large-margin loss. It draws features and their class's centroid together, and others apart.

    Args:
        margin: The mean squared distance to the other centroids, beyond which they are not pushed.
        repel_weight: The weight of that push, relative to the pull.
    """

    classifies = False

    def __init__(self, margin: float = 10.0, repel_weight: float = 0.01, loss_weight: float = 0.01) -> None:
        super().__init__()
        self.margin = margin
        self.repel_weight = repel_weight
        self.loss_weight = loss_weight

    def forward(self, iteration: Iteration) -> Tensor:
        if not isinstance(iteration.head, MemoryHead):
            raise UserError('CentroidTerm needs a MemoryHead. Change model.head, or set the term to None.')
        distances = torch.cdist(iteration.features.causal.float(), iteration.head.centroids).square()
        pull = (iteration.targets * distances).sum(1).mean() / 2
        push = (self.margin - ((1 - iteration.targets) * distances).mean()).relu()
        return self.loss_weight * (pull + self.repel_weight * push)
