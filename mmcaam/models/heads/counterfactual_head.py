import math

import torch
from torch import Tensor

from mmcaam.utils.errors import UserError

from ..parts import Setup
from .head_direction import HeadDirection
from .stream_head import StreamHead

DECONFOUND_LAYER = dict(type='NormalizedLayer', groups=2, gamma=1 / 32)


class CounterfactualHead(StreamHead):
    """A head that, at inference, takes α times a feature's part along the head direction away.

    Subclasses call ``add_direction``, update the direction in training, and define ``counterfactual_logits``.
    """

    chosen_alpha: Tensor

    def add_direction(self, alpha: float | str, momentum: float) -> None:
        if alpha != 'auto' and not (isinstance(alpha, int | float) and math.isfinite(alpha)):
            raise UserError(f"alpha of {type(self).__name__} is {alpha!r}, but must be a number or 'auto'.")
        self.alpha = alpha
        self.direction = HeadDirection(self.in_channels, momentum)
        # Negative until one is chosen.
        self.register_buffer('chosen_alpha', torch.tensor(-1.0))

    def check_setup(self, setup: Setup) -> None:
        super().check_setup(setup)
        if self.alpha == 'auto':
            setup.require('alpha', "model.head.alpha='auto'", 'AlphaHook or DDEHook')

    def counterfactual_logits(self, features: Tensor, alpha: float | Tensor) -> Tensor:
        """Return the total direct effect (N, K) of features (N, C)."""
        raise NotImplementedError

    def forward(self, feats: tuple[Tensor, ...]) -> Tensor:
        return self.counterfactual_logits(feats[-1], 0 if self.training else self._inference_alpha())

    def _inference_alpha(self) -> float | Tensor:
        if self.alpha != 'auto':
            return float(self.alpha)
        if torch.compiler.is_compiling():
            return self.chosen_alpha
        if self.chosen_alpha < 0:
            raise UserError(
                "model.head.alpha is 'auto', but none has been chosen.\n"
                "Set a number, or add dict(type='AlphaHook') to custom_hooks."
            )
        return self.chosen_alpha.item()
