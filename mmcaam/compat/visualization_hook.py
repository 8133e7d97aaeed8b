"""Upstream names a picture after its image's file name alone, so a second of that name replaces the first."""

from collections.abc import Sequence
from pathlib import PurePath

from mmengine.dist import get_rank
from mmpretrain.engine import VisualizationHook
from mmpretrain.registry import HOOKS
from mmpretrain.structures import DataSample


@HOOKS.register_module()
class DistinctVisualizationHook(VisualizationHook):
    """Numbers the names that repeat."""

    _taken: set[str]

    def _draw_samples(
        self, batch_idx: int, data_batch: dict, data_samples: Sequence[DataSample], step: int = 0
    ) -> None:
        if not self.enable:
            return
        if batch_idx == 0:
            self._taken = set()
        renamed = [sample.new(metainfo=dict(img_path=self._name(sample))) for sample in data_samples]
        super()._draw_samples(batch_idx, data_batch, renamed, step)

    def _name(self, sample: DataSample) -> str:
        own = PurePath(sample.get('img_path') or str(len(self._taken))).name
        name = f'rank_{get_rank()}_{own}' if get_rank() else own
        # Some file systems ignore letter case.
        if name.lower() in self._taken:
            name = f'{name}_{len(self._taken)}'
        self._taken.add(name.lower())
        return name
