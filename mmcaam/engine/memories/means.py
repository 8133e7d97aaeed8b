from typing import TYPE_CHECKING

from mmengine.dist import broadcast
from mmpretrain.registry import TASK_UTILS
from torch import Tensor

from mmcaam.structures import Labelled

from .memory import Kept, Memory

if TYPE_CHECKING:
    from ..stage.context import Stage


@TASK_UTILS.register_module()
class MeanMemory(Memory):
    """Class statistics: each class's mean feature, as it was when its images came, and their count."""

    def keep(self, stage: 'Stage', content: dict[str, Tensor] | None) -> Kept:
        (features, labels), classes = stage.learned, len(stage.data.classes)
        sums = features.new_zeros(classes, features.shape[1]).index_add_(0, labels, features)
        counts = labels.bincount(minlength=classes)
        if content:
            old = len(content['counts'])
            sums[:old] += (content['means'] * content['counts'][:, None]).to(sums)
            counts[:old] += content['counts'].to(counts)
        means = sums / counts.clamp(min=1)[:, None]
        broadcast(means)
        present = counts.nonzero()[:, 0]
        return Kept(Labelled(means[present], present), dict(means=means.cpu(), counts=counts.cpu()))
