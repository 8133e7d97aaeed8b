from collections.abc import Sequence
from statistics import fmean
from typing import Any

import torch
from mmengine.evaluator import BaseMetric
from mmpretrain.registry import METRICS

from mmcaam.utils.errors import UserError, require_range


@METRICS.register_module()
class AttentionAccuracy(BaseMetric):
    """Equation A25, averaged over images: the percentage of the most attended pixels that are in a box.

    A flat map attends to every pixel.

    Args:
        threshold: σ. A pixel counts if its attention is above this, on a scale from 0 to 1.
    """

    default_prefix = 'attention'

    def __init__(self, threshold: float = 0.9, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        require_range('threshold of AttentionAccuracy', threshold, 0, 0.999)
        self.threshold = threshold

    def process(self, data_batch: Any, data_samples: Sequence[dict]) -> None:
        for sample in data_samples:
            if 'attention' not in sample:
                raise UserError(
                    "AttentionAccuracy needs each sample's boxes, and a CausalClassifier.\n"
                    "End the pipeline with PackInputs(algorithm_keys=['gt_bboxes']), "
                    'or drop this metric if the data has no boxes.'
                )
            attention = sample['attention'].cpu()
            attended = attention > self.threshold if attention.any() else torch.ones_like(attention)
            # The centres of those pixels, as x and y.
            places = attended.nonzero().flip(1)[:, None] + 0.5
            boxes = torch.as_tensor(sample['gt_bboxes']).cpu().reshape(-1, 4)
            inside = ((boxes[:, :2] <= places) & (places < boxes[:, 2:])).all(2).any(1)
            self.results.append(inside.float().mean().item())

    def compute_metrics(self, results: list[float]) -> dict[str, float]:
        return {'accuracy': 100 * fmean(results)}
