"""Baselines that train a deliberately biased network beside the model."""

from mmengine.model import BaseModule
from mmpretrain.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional

from mmcaam.causal.independence import hsic

from .step import Step


class _BiasBranchTerm(BaseModule):
    """Owns the biased network, and trains it with cross-entropy.

    Args:
        backbone: Its config. One with a small receptive field, such as ``BagNet``, sees mostly context.
        in_channels: That backbone's output channels.
        num_classes: ``CausalClassifier`` fills it in.
    """

    def __init__(self, backbone: dict, in_channels: int, num_classes: int) -> None:
        super().__init__()
        self.backbone = MODELS.build(backbone)
        self.classifier = nn.Linear(in_channels, num_classes)

    def biased(self, step: Step) -> tuple[Tensor, Tensor]:
        """Return the biased network's features and logits."""
        features = self.backbone(step.inputs)[-1].mean((2, 3))
        return features, self.classifier(features)


@MODELS.register_module()
class RUBiTerm(_BiasBranchTerm):
    """RUBi (Cadene et al., 2019), in place of cross-entropy: the biased logits' sigmoid is a mask."""

    def forward(self, step: Step) -> Tensor:
        _, biased = self.biased(step)
        masked = step.logits['causal'] * biased.sigmoid()
        return functional.cross_entropy(masked, step.targets) + functional.cross_entropy(biased, step.targets)


@MODELS.register_module()
class ReBiasTerm(_BiasBranchTerm):
    """ReBias (Bahng et al., 2020), to add to cross-entropy: the model lowers the HSIC of both networks'
    features, and the biased network raises it. Both move in the same step.

    Args:
        loss_weight: The HSIC's weight for the model.
        biased_weight: Its weight for the biased network.
    """

    def __init__(
        self,
        backbone: dict,
        in_channels: int,
        num_classes: int,
        loss_weight: float = 1.0,
        biased_weight: float = 1.0,
    ) -> None:
        super().__init__(backbone, in_channels, num_classes)
        self.loss_weight = loss_weight
        self.biased_weight = biased_weight

    def forward(self, step: Step) -> Tensor:
        own, (features, logits) = step.features.causal, self.biased(step)
        return (
            functional.cross_entropy(logits, step.targets)
            + self.loss_weight * hsic(own, features.detach())
            - self.biased_weight * hsic(own.detach(), features)
        )
