"""What an image's context adds to a classifier's logits."""

import torch
from torch import Tensor
from torch.nn import functional

from .refits import Linear, class_means
from .regression import logistic_regression

# On channels of unit variance, beside a mean cross-entropy.
WEIGHT_DECAY = 1e-2


def context_effect(contexts: Tensor, logits: Tensor, labels: Tensor) -> tuple[Linear, float]:
    """Return a layer from context features (N, C) to the logits (N, K) that they suggest, and its slope.

    The slope is how far ``logits`` follow those suggestions among images of one class. Such images differ
    in their contexts and not in their label, so it is 0 for a model that ignores the context.
    """
    (count, width), (classes, own) = contexts.shape, labels.unique(return_inverse=True)
    weight, bias = torch.zeros(logits.shape[1], width), torch.zeros(logits.shape[1])
    if len(classes) == 1:
        return Linear(weight, bias), 0.0
    spread, balanced = contexts.std(0).clamp(min=1e-5), count / len(classes) / own.bincount()[own]
    fitted = logistic_regression(contexts / spread, own, balanced, width / count / WEIGHT_DECAY)
    weight[classes] = (fitted.weight - fitted.weight.mean(0)) / spread
    bias[classes] = fitted.bias - fitted.bias.mean()

    suggested = functional.linear(contexts, weight)
    suggested -= class_means(suggested, own, len(classes))[own]
    slope = (logits * suggested).sum() / suggested.square().sum().clamp(min=1e-12)
    return Linear(weight, bias), max(float(slope), 0.0)
