"""Upstream's pictures of predictions replace those of the same name, and fail on test-time augmentation."""

from collections.abc import Sequence
from pathlib import PurePath

from mmengine.dist import get_rank
from mmpretrain.engine import VisualizationHook
from mmpretrain.registry import HOOKS
from mmpretrain.structures import DataSample


@HOOKS.register_module()
class DistinctVisualizationHook(VisualizationHook):
    """Numbers the names that repeat. Of several views it shows the last, which changes nothing."""

    _taken: set[str]

    def _draw_samples(
        self, batch_idx: int, data_batch: dict, data_samples: Sequence[DataSample], step: int = 0
    ) -> None:
        if not self.enable:
            return
        if batch_idx == 0:
            self._taken = set()
        renamed = [sample.new(metainfo=dict(img_path=self._name(sample))) for sample in data_samples]
        last = data_batch['inputs'][-1]
        # With several views, that is a batch of images, and not one image.
        if isinstance(last, list | tuple) or last.ndim == 4:
            data_batch = dict(inputs=last)
        super()._draw_samples(batch_idx, data_batch, renamed, step)

    def _name(self, sample: DataSample) -> str:
        own = PurePath(sample.get('img_path') or str(len(self._taken))).name
        name = f'rank_{get_rank()}_{own}' if get_rank() else own
        # Some file systems ignore letter case.
        if name.lower() in self._taken:
            name = f'{name}_{len(self._taken)}'
        self._taken.add(name.lower())
        return name
