import torch
from mmpretrain.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional

from mmcaam.utils.errors import UserError

from ..parts import Setup
from .iteration import Iteration


@MODELS.register_module()
class BilateralTerm(nn.Module):
    """BBN (Zhou et al., 2020): training shifts from a branch on uniform draws to one on rare classes.

    The branches are the two halves of the feature, as ``CIFARResNet(last_blocks=2)`` gives them. A uniform
    draw's first half is scored together with a class draw's second half. The first one's share of the
    feature and of the label falls as 1 − progress². At inference, both halves are one image's.
    """

    classifies = True

    def __init__(self, loss_weight: float = 1.0) -> None:
        super().__init__()
        self.loss_weight = loss_weight

    def check_setup(self, setup: Setup) -> None:
        if getattr(setup.sampler, 'uniform_share', None) != 0.5:
            raise UserError(
                'BilateralTerm pairs each uniform draw with a draw by class. Set train_dataloader.sampler to '
                "dict(type='ClassSampler', power=-1, uniform_share=0.5)."
            )

    def forward(self, iteration: Iteration) -> Tensor:
        share = 1 - iteration.progress**2
        # Uniform draws have no split, and sort first. The middle row of an odd batch serves both branches.
        rows, pairs = iteration.batch.splits.argsort(stable=True), (len(iteration.inputs) + 1) // 2
        uniform, by_class = rows[:pairs], rows[-pairs:]
        first, second = iteration.features.causal.chunk(2, dim=1)
        features = 2 * torch.cat([share * first[uniform], (1 - share) * second[by_class]], 1)
        targets = share * iteration.targets[uniform] + (1 - share) * iteration.targets[by_class]
        return self.loss_weight * functional.cross_entropy(iteration.head((features,)), targets)
