"""Terms that pull weights towards an anchor. A hook starts each, and until then it is 0."""

from collections.abc import Sequence

import torch
from mmengine.dist import all_reduce
from mmpretrain.registry import MODELS
from torch import Tensor
from torch.nn import functional

from mmcaam.utils.errors import require_range

from ..parts import Setup
from .terms import AddedTerm, Iteration


@MODELS.register_module()
class PrototypeAnchorTerm(AddedTerm):
    """GPA's anchor: the mean squared error between the new classes' weights and their unit mean features.

    Args:
        momentum: What a class's moving mean keeps of itself in a batch that has the class.

    Attributes:
        means: Those means, (new classes, C). They are no buffer, since they do not belong in ``model.pth``.
    """

    means: Tensor | None = None

    def __init__(self, loss_weight: float = 0.12, momentum: float = 0.9) -> None:
        super().__init__(loss_weight)
        require_range('momentum of PrototypeAnchorTerm', momentum, 0, 1)
        self.momentum = momentum

    def check_setup(self, setup: Setup) -> None:
        setup.require('anchors', type(self).__name__, 'PrototypeAlignmentHook')

    def forward(self, iteration: Iteration) -> Tensor:
        if self.means is None:
            return iteration.class_counts.new_zeros(())
        old = iteration.num_old_classes
        with torch.no_grad(), torch.autocast(self.means.device.type, enabled=False):
            # The last column counts each class's images.
            features = functional.pad(iteration.features.causal.float().nan_to_num(0, 0, 0), (0, 1), value=1)
            totals = iteration.targets[:, old:].T @ features
            all_reduce(totals)
            sums, counts = totals[:, :-1], totals[:, -1:]
            self.means.lerp_(sums / counts.clamp(min=1e-6), (1 - self.momentum) * counts.clamp(max=1))
        # The paper's pseudocode. The sum of its equation 5 holds a linear classifier too tightly to learn.
        anchors = functional.normalize(self.means)
        return self.loss_weight * functional.mse_loss(iteration.head.layer.weight[old:], anchors)


@MODELS.register_module()
class ElasticTerm(AddedTerm):
    """EWC (Kirkpatrick et al., 2017): half of each weight's squared change, times its Fisher information.

    Attributes:
        springs: Each parameter, with its value in the previous step and its information.
    """

    springs: Sequence[tuple[Tensor, Tensor, Tensor]] = ()

    def __init__(self, loss_weight: float = 20.0) -> None:
        super().__init__(loss_weight)

    def check_setup(self, setup: Setup) -> None:
        setup.require('springs', type(self).__name__, 'ElasticHook')

    def forward(self, iteration: Iteration) -> Tensor:
        energies = ((fisher * (own - old).square()).sum() for own, old, fisher in self.springs)
        return self.loss_weight / 2 * sum(energies, iteration.class_counts.new_zeros(()))
