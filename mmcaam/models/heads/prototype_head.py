import torch
from mmpretrain.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional

from mmcaam.utils.errors import require_range

from ..parts import Setup, copy_state
from .stream_head import PlainHead

# Makes scores that lie between −1 and 1 into logits. It changes no prediction.
SCALE = 16.0


@MODELS.register_module()
class PrototypeHead(PlainHead):
    """Trains a layer, but predicts in closed form from the normalised features that ``PrototypeHook`` adds.

    Its sums are all that it needs of old classes, so on a frozen network it forgets nothing.

    Args:
        ridge: None picks the nearest class mean. A number is the penalty of a ridge regression on the labels.
    """

    class_sums: Tensor
    gram: Tensor
    readout: Tensor
    is_solved: Tensor

    def __init__(
        self,
        in_channels: int,
        num_classes: int,
        layer: dict | None = None,
        ridge: float | None = None,
        init_cfg: dict | None = None,
    ) -> None:
        super().__init__(in_channels, num_classes, layer, init_cfg)
        if ridge is not None:
            require_range('ridge of PrototypeHead', ridge, 1e-8, torch.inf)
        self.ridge = ridge
        width = 0 if ridge is None else in_channels
        self.register_buffer('class_sums', torch.zeros(num_classes, in_channels, dtype=torch.double))
        self.register_buffer('gram', torch.zeros(width, width, dtype=torch.double))
        self.register_buffer('readout', torch.zeros(num_classes, in_channels))
        self.register_buffer('is_solved', torch.tensor(False))

    def check_setup(self, setup: Setup) -> None:
        setup.require('prototypes', type(self).__name__, 'PrototypeHook')

    def inherit_from(self, previous: nn.Module) -> None:
        """The readout lacks the new classes until the step is over."""
        copy_state(self, previous)
        self.is_solved.fill_(False)

    def forget(self) -> None:
        self.class_sums.zero_()
        self.gram.zero_()

    def add(self, features: Tensor, labels: Tensor) -> None:
        """Add samples to the sums, and solve for the classifier."""
        units = functional.normalize(features).to(self.class_sums)
        self.class_sums.index_add_(0, labels.to(units.device), units)
        if self.ridge is None:
            self.readout.copy_(functional.normalize(self.class_sums))
        else:
            self.gram += units.T @ units
            penalty = self.ridge * torch.eye(self.in_channels).to(units)
            self.readout.copy_(torch.linalg.solve(self.gram + penalty, self.class_sums.T).T)
        self.is_solved.fill_(True)

    def forward(self, feats: tuple[Tensor, ...]) -> Tensor:
        if self.training or not self.is_solved:
            return self.layer(feats[-1])
        return SCALE * functional.linear(functional.normalize(feats[-1]), self.readout)
