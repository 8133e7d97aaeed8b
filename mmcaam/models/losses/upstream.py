from mmpretrain.registry import MODELS
from torch import Tensor, nn

from .step import Step


@MODELS.register_module()
class UpstreamTerm(nn.Module):
    """One of mmpretrain's classification losses, such as ``FocalLoss``, called as its heads call it."""

    def __init__(self, loss: dict) -> None:
        super().__init__()
        self.loss = MODELS.build(loss)

    def forward(self, step: Step) -> Tensor:
        logits = step.logits['causal'].float()
        targets = step.batch.labels if step.batch.mixing is None else step.targets
        return self.loss(logits, targets, avg_factor=len(logits))
