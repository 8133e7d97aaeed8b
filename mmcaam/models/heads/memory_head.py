import torch
from mmpretrain.registry import MODELS
from torch import Tensor, nn

from ..parts import Setup
from .stream_head import PlainHead

# OLTR's fixed scale of the reachability.
REACH = 10.0


@MODELS.register_module()
class MemoryHead(PlainHead):
    """OLTR's dynamic meta-embedding (Liu et al., 2019), which ``MemoryHook`` starts from a plain model.

    A feature borrows from the centroids of the classes that it resembles, and shrinks with its distance
    to the nearest one. Only ``CentroidTerm`` trains the centroids.

    Args:
        layer: The config of the layer that scores the result. The capsule classifier by default.
    """

    def __init__(
        self, in_channels: int, num_classes: int, layer: dict | None = None, init_cfg: dict | None = None
    ) -> None:
        super().__init__(
            in_channels, num_classes, layer or dict(type='NormalizedLayer', squash=True), init_cfg
        )
        self.centroids = nn.Parameter(torch.zeros(num_classes, in_channels))
        self.hallucinator = nn.Linear(in_channels, num_classes)
        self.selector = nn.Linear(in_channels, in_channels)

    def check_setup(self, setup: Setup) -> None:
        setup.require('centroids', type(self).__name__, 'MemoryHook')

    def forward(self, feats: tuple[Tensor, ...]) -> Tensor:
        features, centroids = feats[-1], self.centroids.detach()
        recalled = self.hallucinator(features).softmax(1) @ centroids
        distances = torch.cdist(features.float(), centroids.float()).amin(1, keepdim=True).clamp(min=1e-2)
        return self.layer(REACH / distances * (features + self.selector(features).tanh() * recalled))
