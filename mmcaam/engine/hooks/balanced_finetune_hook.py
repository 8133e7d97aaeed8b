import torch
from mmengine.dist import broadcast
from mmpretrain.registry import HOOKS, MODELS
from torch import Tensor

from mmcaam.models import ClassifierLayer, Iteration
from mmcaam.models.parts import parts_of
from mmcaam.models.utils import plain_logits
from mmcaam.structures import NO_SPLIT, Batch, Features

from ..stage.context import Stage
from ..stage.plan import StagePlan
from ..strategies.fitting import checked_descent
from .stage_hook import StageHook


@HOOKS.register_module()
class BalancedFinetuneHook(StageHook):
    """PODNet's last phase: after each later step, trains the classifier's weights on the exemplars' features.

    Without exemplars it does nothing.

    Args:
        loss: The config of the term that is minimised. Cross-entropy by default.
        epochs, lr, weight_decay, batch_size: The settings of SGD.
    """

    def __init__(
        self,
        loss: dict | None = None,
        epochs: int = 20,
        lr: float = 0.05,
        weight_decay: float = 5e-4,
        batch_size: int = 128,
    ) -> None:
        self.term = MODELS.build(loss or dict(type='CrossEntropyTerm'))
        self.descent = checked_descent(self, epochs, lr, weight_decay, batch_size)

    def check(self, plan: StagePlan) -> None:
        plan.require_steps(type(self).__name__)

    def refit(self, stage: Stage) -> None:
        if stage.teacher is None or len(stage.remembered.labels) == 0:
            return
        (features, labels), head = stage.remembered, stage.model.head
        equal_counts, done = torch.ones_like(stage.model.class_counts), features.new_ones(())

        def loss_of(rows: Tensor) -> Tensor:
            own, batch = features[rows], Batch(labels[rows], rows, torch.full_like(rows, NO_SPLIT))
            logits = {'causal': plain_logits(head, own)}
            return self.term(
                Iteration(own, batch, Features(own, own, own), logits, head, equal_counts, progress=done)
            )

        weights = [weight for layer in parts_of(head, ClassifierLayer) for weight in layer.class_parameters()]
        self.descent.run(loss_of, weights, labels, equal_counts, stage.generator())
        for weight in weights:
            broadcast(weight.detach())
