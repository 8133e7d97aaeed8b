"""From an image's features to its predictions."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from mmcaam.structures import Features
from mmcaam.utils.errors import UserError, require_count, require_range

from .predictor import Predictor
from .unknown import is_unknown, tells_unknown


class Prediction(NamedTuple):
    """One class of one image, and its probability. The label is None if the model abstains."""

    path: Path | None
    label: str | None
    score: float


class Answering:
    """Gives each image its ``top_k`` classes, or one prediction without a label if the model abstains.

    Attributes:
        strangers: How many images so far have looked like no class.
    """

    def __init__(
        self, predictor: Predictor, top_k: int = 1, threshold: float = 0.0, unknown: bool = False
    ) -> None:
        require_count('--top-k', top_k)
        require_range('--threshold', threshold, 0, 1)
        if unknown and not tells_unknown(predictor.file):
            raise UserError(
                'This model cannot tell unknown images: only one from fit, on a frozen backbone, can.\n'
                'Use --threshold. If an earlier release fitted it, fit or extend it again.'
            )
        self.predictor, self.top_k, self.threshold, self.unknown = predictor, top_k, threshold, unknown
        self.strangers = 0

    def __call__(self, paths: Sequence[Path | None], features: Features) -> Iterator[Prediction]:
        predictor, file = self.predictor, self.predictor.file
        scores = predictor.scores(predictor.model.head((features.causal,)))
        best = (part.tolist() for part in scores.topk(min(self.top_k, len(file.classes))))
        strange = is_unknown(file, features).tolist() if tells_unknown(file) else [False] * len(paths)
        self.strangers += sum(strange)
        for path, values, labels, is_strange in zip(paths, *best, strange, strict=True):
            if values[0] < self.threshold or (self.unknown and is_strange):
                yield Prediction(path, None, values[0])
            else:
                yield from (
                    Prediction(path, file.classes[label], value)
                    for label, value in zip(labels, values, strict=True)
                )
