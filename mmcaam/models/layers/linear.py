from mmpretrain.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional

from .classifier_layer import ClassifierLayer


@MODELS.register_module()
class LinearLayer(ClassifierLayer, nn.Linear):
    """The usual classifier."""

    def __init__(self, in_channels: int, num_classes: int, bias: bool = True) -> None:
        super().__init__(in_channels, num_classes, bias)

    def score(self, normalized: Tensor) -> Tensor:
        return functional.linear(normalized, self.weight, self.bias)
