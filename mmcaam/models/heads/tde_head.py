import math
from typing import Any

import torch
from mmpretrain.models import ClsHead
from mmpretrain.registry import MODELS
from mmpretrain.structures import DataSample
from torch import Tensor

from mmcaam.structures import Batch, Features
from mmcaam.utils.errors import UserError

from .head_direction import HeadDirection
from .stream_head import PlainHead

DECONFOUND_LAYER = dict(type='NormalizedLayer', groups=2, gamma=1 / 32)


@MODELS.register_module()
class TDEHead(PlainHead, ClsHead):
    """De-confound-TDE. At inference, it takes α times a feature's part along the head direction away.

    Training collects the direction and never uses α. The head also works in upstream's ``ImageClassifier``.

    Args:
        layer: The classifier layer's config. The paper's de-confound classifier by default.
        alpha: α, or ``'auto'`` for the value that a hook chose. At 0 nothing is taken away.
        momentum: The direction's μ.
        loss: In upstream's ``ImageClassifier`` only, the config of an upstream loss.
    """

    chosen_alpha: Tensor

    def __init__(
        self,
        in_channels: int,
        num_classes: int,
        layer: dict | None = None,
        alpha: float | str = 1.5,
        momentum: float = 0.9,
        loss: dict | None = None,
        init_cfg: dict | None = None,
    ) -> None:
        super().__init__(in_channels, num_classes, layer or DECONFOUND_LAYER, init_cfg)
        if alpha != 'auto' and not (isinstance(alpha, int | float) and math.isfinite(alpha)):
            raise UserError(f"alpha of TDEHead is {alpha!r}, but must be a number or 'auto'.")
        self.alpha = alpha
        self.direction = HeadDirection(in_channels, momentum)
        # Negative until one is chosen.
        self.register_buffer('chosen_alpha', torch.tensor(-1.0))
        if loss:
            self.loss_module = MODELS.build(loss)

    def counterfactual_logits(self, features: Tensor, alpha: float | Tensor) -> Tensor:
        """Return the total direct effect (N, K) of features (N, C). They are not normalised again."""
        normalized = self.layer.normalize(features)
        if isinstance(alpha, Tensor) or alpha:
            normalized = normalized - alpha * self.direction(normalized, self.layer.groups)
        return self.layer.score(normalized)

    def forward(self, feats: tuple[Tensor, ...]) -> Tensor:
        return self.counterfactual_logits(feats[-1], 0 if self.training else self._inference_alpha())

    def training_logits(self, features: Features, batch: Batch) -> dict[str, Tensor]:
        self.direction.update(features.causal)
        return {'causal': self.layer(features.causal)}

    def loss(self, feats: tuple[Tensor, ...], data_samples: list[DataSample], **kwargs: Any) -> dict:
        self.direction.update(feats[-1])
        return self._get_loss(self.layer(feats[-1]), data_samples, **kwargs)

    def _inference_alpha(self) -> float:
        if self.alpha != 'auto':
            return float(self.alpha)
        if self.chosen_alpha < 0:
            raise UserError(
                "model.head.alpha is 'auto', but none has been chosen.\n"
                "Set a number, or add dict(type='AlphaHook') to custom_hooks."
            )
        return self.chosen_alpha.item()
