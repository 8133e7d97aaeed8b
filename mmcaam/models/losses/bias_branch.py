"""Baselines that train a deliberately biased network beside the model."""

from mmengine.model import BaseModule
from mmpretrain.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional

from mmcaam.causal.independence import hsic

from .iteration import Iteration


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

    def biased(self, iteration: Iteration) -> tuple[Tensor, Tensor]:
        """Return the biased network's features and logits."""
        features = self.backbone(iteration.inputs)[-1].mean((2, 3))
        return features, self.classifier(features)


@MODELS.register_module()
class RUBiTerm(_BiasBranchTerm):
    """RUBi (Cadene et al., 2019), in place of cross-entropy: the biased logits' sigmoid is a mask."""

    classifies = True

    def forward(self, iteration: Iteration) -> Tensor:
        _, biased = self.biased(iteration)
        masked = iteration.logits['causal'] * biased.sigmoid()
        return functional.cross_entropy(masked, iteration.targets) + functional.cross_entropy(
            biased, iteration.targets
        )


@MODELS.register_module()
class ReBiasTerm(_BiasBranchTerm):
    """ReBias (Bahng et al., 2020), to add to cross-entropy: the model lowers the HSIC of both networks'
    features, and the biased network raises it. Both move in the same iteration.

    Args:
        loss_weight: The HSIC's weight for the model.
        biased_weight: Its weight for the biased network.
    """

    classifies = False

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

    def forward(self, iteration: Iteration) -> Tensor:
        own, (features, logits) = iteration.features.causal, self.biased(iteration)
        return (
            functional.cross_entropy(logits, iteration.targets)
            + self.loss_weight * hsic(own, features.detach())
            - self.biased_weight * hsic(own.detach(), features)
        )
