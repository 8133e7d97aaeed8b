from typing import Any

import torch
from mmengine.dist import broadcast
from mmpretrain.registry import HOOKS, MODELS
from torch import Tensor

from mmcaam.models import Step
from mmcaam.models.utils import plain_logits
from mmcaam.structures import NO_SPLIT, Batch, Features

from ..strategies.fitting import checked_descent, refit_generator
from .method_hook import IncrementalMethodHook


@HOOKS.register_module()
class BalancedFinetuneHook(IncrementalMethodHook):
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

    def finish_step(self, step: Any, model: Any) -> None:
        if step.teacher is None or len(step.memory.labels) == 0:
            return
        (features, labels), head = step.memory, model.head
        equal_counts = torch.ones_like(model.class_counts)

        def loss_of(rows: Tensor) -> Tensor:
            own, batch = features[rows], Batch(labels[rows], rows, torch.full_like(rows, NO_SPLIT))
            logits = {'causal': plain_logits(head, own)}
            return self.term(Step(own, batch, Features(own, own, own), logits, head, equal_counts))

        weights = [value for name, value in head.named_parameters() if not name.endswith('scale')]
        self.descent.run(loss_of, weights, labels, equal_counts, refit_generator(step.runner))
        for weight in weights:
            broadcast(weight.detach())
