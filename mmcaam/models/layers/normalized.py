import math

import torch
from mmpretrain.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional

from mmcaam.causal.direction import normalize_groups
from mmcaam.utils.errors import UserError, require_count, require_range

from .classifier_layer import ClassifierLayer


@MODELS.register_module()
class NormalizedLayer(ClassifierLayer):
    """A classifier on normalised features and weights: τ/K Σₖ wᵏ·xᵏ / ((‖wᵏ‖ + γ) ‖xᵏ‖).

    The defaults give the cosine classifier. De-confound has ``groups=2`` and ``gamma=1 / 32``.

    Args:
        groups: K, which must divide ``in_channels``.
        scale: τ.
        gamma: γ, which lets a class with short weights score less.
        squash: Divide features by 1 + ‖x‖ instead, as the capsule classifier does.
    """

    bias: Tensor

    def __init__(
        self,
        in_channels: int,
        num_classes: int,
        groups: int = 1,
        scale: float = 16.0,
        gamma: float = 0.0,
        squash: bool = False,
    ) -> None:
        super().__init__()
        require_count('groups of NormalizedLayer', groups)
        require_range('scale of NormalizedLayer', scale, 0, math.inf)
        require_range('gamma of NormalizedLayer', gamma, 0, math.inf)
        if in_channels % groups:
            divisors = [count for count in range(1, 17) if in_channels % count == 0]
            raise UserError(
                f'NormalizedLayer cannot cut {in_channels} features into {groups} equal groups.\n'
                f'Set model.head.layer.groups to a divisor, such as {", ".join(map(str, divisors))}.'
            )
        self.groups = groups
        self.scale = scale
        self.gamma = gamma
        self.squash = squash
        bound = in_channels**-0.5
        self.weight = nn.Parameter(torch.empty(num_classes, in_channels).uniform_(-bound, bound))
        # Never trained. Logit adjustment writes it.
        self.register_buffer('bias', torch.zeros(num_classes))

    def normalize(self, features: Tensor) -> Tensor:
        return normalize_groups(features.float(), self.groups, slack=float(self.squash))

    def score(self, normalized: Tensor) -> Tensor:
        weight = normalize_groups(self.weight.float(), self.groups, slack=self.gamma)
        # The scale would magnify half precision's rounding of the cosines.
        with torch.autocast(normalized.device.type, enabled=False):
            return self.scale / self.groups * functional.linear(normalized, weight) + self.bias
