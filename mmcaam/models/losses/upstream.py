from mmpretrain.models import AsymmetricLoss, FocalLoss, LabelSmoothLoss
from mmpretrain.registry import MODELS
from torch import Tensor, nn

from .iteration import Iteration

ROW_LOSSES = AsymmetricLoss, FocalLoss, LabelSmoothLoss


@MODELS.register_module()
class UpstreamTerm(nn.Module):
    """One of mmpretrain's classification losses, such as ``FocalLoss``, called as its heads call it."""

    classifies = True

    def __init__(self, loss: dict) -> None:
        super().__init__()
        self.loss = MODELS.build(loss)

    def forward(self, iteration: Iteration) -> Tensor:
        logits = iteration.logits['causal'].float()
        # Given labels, it would wait for the device to check their range.
        takes_rows = iteration.batch.mixing is not None or isinstance(self.loss, ROW_LOSSES)
        targets = iteration.targets if takes_rows else iteration.batch.labels
        return self.loss(logits, targets, avg_factor=len(logits))
