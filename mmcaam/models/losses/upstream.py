from mmpretrain.registry import MODELS
from torch import Tensor, nn

from .iteration import Iteration


@MODELS.register_module()
class UpstreamTerm(nn.Module):
    """One of mmpretrain's classification losses, such as ``FocalLoss``, called as its heads call it."""

    classifies = True

    def __init__(self, loss: dict) -> None:
        super().__init__()
        self.loss = MODELS.build(loss)

    def forward(self, iteration: Iteration) -> Tensor:
        logits = iteration.logits['causal'].float()
        targets = iteration.batch.labels if iteration.batch.mixing is None else iteration.targets
        return self.loss(logits, targets, avg_factor=len(logits))
