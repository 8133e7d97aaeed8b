from typing import Any

from mmpretrain.models import ClsHead
from mmpretrain.registry import MODELS
from mmpretrain.structures import DataSample
from torch import Tensor

from mmcaam.structures import Batch, Features

from .counterfactual_head import DECONFOUND_LAYER, CounterfactualHead
from .stream_head import PlainHead


@MODELS.register_module()
class TDEHead(CounterfactualHead, PlainHead, ClsHead):
    """De-confound-TDE. At inference, it takes α times a feature's part along the head direction away.

    Training collects the direction and never uses α. The head also works in upstream's ``ImageClassifier``.

    Args:
        layer: The classifier layer's config. The paper's de-confound classifier by default.
        alpha: α, or ``'auto'`` for the value that a hook chose. At 0 nothing is taken away.
        momentum: The direction's μ.
        loss: In upstream's ``ImageClassifier`` only, the config of an upstream loss.
    """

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
        self.add_direction(alpha, momentum)
        if loss:
            self.loss_module = MODELS.build(loss)

    def counterfactual_logits(self, features: Tensor, alpha: float | Tensor) -> Tensor:
        return self.layer(features, self.direction.remover(alpha, self.layer.groups))

    def training_logits(self, features: Features, batch: Batch) -> dict[str, Tensor]:
        self.direction.update(features.causal)
        return {'causal': self.layer(features.causal)}

    def loss(self, feats: tuple[Tensor, ...], data_samples: list[DataSample], **kwargs: Any) -> dict:
        self.direction.update(feats[-1])
        return self._get_loss(self.layer(feats[-1]), data_samples, **kwargs)
