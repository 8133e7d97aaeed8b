from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import torch
from mmengine.dist import broadcast_object_list, is_main_process
from mmpretrain.registry import TASK_UTILS
from torch import Tensor

from mmcaam.causal.herding import herd
from mmcaam.datasets.exemplar_images import encode_sample
from mmcaam.datasets.inspection import with_pipeline
from mmcaam.structures import Labelled
from mmcaam.structures.exemplars import Exemplars
from mmcaam.utils.errors import UserError, require_count

from .memory import Kept, Memory

if TYPE_CHECKING:
    from ..stage.context import Stage
    from ..stage.plan import StagePlan


@TASK_UTILS.register_module()
class ImageMemory(Memory):
    """Exemplars: each class's most typical images, chosen by herding. Later steps train on them.

    Args:
        per_class, in_total: The budget, as one or the other. Without either, nothing is kept.
        edge: Image files whose short edge is longer are shrunk to this, and kept as JPEG.
    """

    def __init__(self, per_class: int | None = None, in_total: int | None = None, edge: int = 256) -> None:
        if per_class is not None and in_total is not None:
            raise UserError('There are both exemplars_per_class and exemplars_in_total. Set one to None.')
        for name, count in dict(per_class=per_class, in_total=in_total).items():
            require_count(f'The budget of exemplars_{name}', count or 0, minimum=0)
        require_count("The exemplars' edge", edge)
        self.per_class, self.in_total, self.edge = per_class or 0, in_total or 0, edge

    def rows_per_class(self, num_classes: int) -> int:
        return self.per_class or self.in_total // num_classes

    def check(self, plan: 'StagePlan') -> None:
        if self.per_class or self.in_total:
            plan.require_steps('An ImageMemory')
        if 0 < self.in_total < (classes := len(plan.data.classes)):
            raise UserError(
                f'{self.in_total} exemplars in total are fewer than one for each of {classes} classes, so '
                'none would be kept.\nRaise exemplars_in_total to one a class or more, or set it to 0.'
            )

    def images(self, content: dict[str, Tensor]) -> Exemplars:
        return Exemplars.from_tensors(content)

    def keep(self, stage: 'Stage', content: dict[str, Tensor] | None) -> Kept:
        data, budget = stage.data, self.rows_per_class(len(stage.data.classes))
        if not budget:
            return Kept(Labelled(torch.empty(0, 0), torch.empty(0, dtype=torch.long)), {})
        old = self.images(content) if content else Exemplars()
        herded, raw = _herded(stage, Counter(old.labels), budget), with_pipeline(data.train, ())
        staying = _first_of_each_class(old.labels, budget)
        exemplars = Exemplars(
            [old.images[row] for row in staying] + [encode_sample(raw[row], self.edge) for row in herded],
            [old.labels[row] for row in staying] + [data.train_labels[row] for row in herded],
        )
        trained = [
            data.num_new + row for row in _first_of_each_class(data.train_labels[data.num_new :], budget)
        ]
        rows = torch.tensor(trained + herded, dtype=torch.long)
        return Kept(Labelled(*(part[rows] for part in stage.learned)), exemplars.to_tensors())


def _herded(stage: 'Stage', kept: Counter[int], budget: int) -> list[int]:
    """Return the new rows that become exemplars. Rank 0 chooses, since devices may round differently."""
    features, labels = (part[: stage.data.num_new] for part in stage.learned)
    choice: list[list[int]] = [[]]
    if is_main_process():
        for label in labels.unique().tolist():
            rows = (labels == label).nonzero()[:, 0]
            choice[0] += rows[herd(features[rows], budget - kept[label])].tolist()
    broadcast_object_list(choice)
    return choice[0]


def _first_of_each_class(labels: Sequence[int], count: int) -> list[int]:
    seen, rows = Counter[int](), []
    for row, label in enumerate(labels):
        seen[label] += 1
        if seen[label] <= count:
            rows.append(row)
    return rows
