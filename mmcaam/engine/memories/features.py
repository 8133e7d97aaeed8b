from typing import TYPE_CHECKING, Any

import torch
from mmpretrain.registry import TASK_UTILS
from torch import Tensor

from mmcaam.datasets.inspection import columns
from mmcaam.structures import Labelled
from mmcaam.structures.feature_rows import FeatureRows
from mmcaam.utils.errors import require_count

from .memory import Kept, Memory

if TYPE_CHECKING:
    from ..stage.context import Stage


@TASK_UTILS.register_module()
class FeatureMemory(Memory):
    """Each class's features. They stay true while the network is frozen, so a later fit equals a joint one.

    Args:
        per_class: The most that are kept, drawn at random.
        previous: Outside incremental steps, a ``model.pth`` to continue. Its classes must come first.
    """

    def __init__(self, per_class: int = 1000, previous: str | None = None) -> None:
        require_count('per_class of FeatureMemory', per_class, minimum=0)
        self.per_class = per_class
        self.previous = previous

    def rows_per_class(self, num_classes: int) -> int:
        return self.per_class

    def features(self, content: dict[str, Tensor]) -> FeatureRows:
        return FeatureRows.of_content(content)

    def replaced_labels(self, content: dict[str, Tensor], dataset: Any) -> list[int]:
        identities = [identity for identity in columns(dataset, 'identity')[0] if identity is not None]
        kept = self.features(content)
        return kept.labels[kept.are_among(torch.tensor(identities, dtype=torch.long))].tolist()

    def keep(self, stage: 'Stage', content: dict[str, Tensor] | None) -> Kept:
        rows = stage.rows.sample(self.per_class, stage.generator())
        view = Labelled(rows.causal.float().to(stage.device), rows.labels.to(stage.device))
        return Kept(view, vars(rows) if self.per_class else {})
