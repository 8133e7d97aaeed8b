from typing import Any

from mmpretrain.registry import MODELS
from torch import Tensor

from mmcaam.structures import Batch, Features

from .counterfactual_head import DECONFOUND_LAYER, CounterfactualHead
from .invariant_head import InvariantHead


@MODELS.register_module()
class InvariantTDEHead(CounterfactualHead, InvariantHead):
    """CaaM's classifiers, whose mean scores the total direct effect. It takes the arguments of both heads."""

    def __init__(
        self,
        in_channels: int,
        num_classes: int,
        num_splits: int = 4,
        layer: dict | None = None,
        with_mixed: bool = True,
        alpha: float | str = 1.5,
        momentum: float = 0.9,
        init_cfg: dict | None = None,
    ) -> None:
        super().__init__(
            in_channels, num_classes, num_splits, layer or DECONFOUND_LAYER, with_mixed, init_cfg
        )
        self.add_direction(alpha, momentum)

    def counterfactual_logits(self, features: Tensor, alpha: float | Tensor) -> Tensor:
        first: Any = self.split_layers[0]
        return self.mean_layer(features, self.direction.remover(alpha, first.groups))

    def training_logits(self, features: Features, batch: Batch) -> dict[str, Tensor]:
        self.direction.update(features.causal)
        return super().training_logits(features, batch)
