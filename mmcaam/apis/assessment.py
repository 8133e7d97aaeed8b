"""A model's answers on labelled images, and the figures that follow from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional

from mmcaam.engine.features.feature_cache import FeatureCache
from mmcaam.evaluation import GroupAccuracy
from mmcaam.evaluation.class_accuracy import class_accuracies, shot_accuracies
from mmcaam.models.encoding import extract_streams
from mmcaam.structures.findings import Findings

from .intake import Sample
from .predictor import Predictor


@dataclass(frozen=True)
class Assessment:
    """Answers on N images that the classifier was not fitted on.

    Attributes:
        samples: None stands for an image of which only its kept features are left.
        predicted, scores: The likeliest class (N,), and its probability (N,).
        plain_predicted: The plain model's class (N,), if the model file has one.
        contexts: The confounder stream (N, C).
    """

    samples: list[Sample | None]
    labels: Tensor
    predicted: Tensor
    scores: Tensor
    plain_predicted: Tensor | None
    contexts: Tensor

    @classmethod
    def of_model(cls, predictor: Predictor, samples: Sequence[Sample]) -> Self:
        """Run the model on the samples. Those that cannot be read are left in ``predictor.faults``."""
        model, probe = predictor.model, predictor.file.probe
        extract = FeatureCache(model, predictor.file.model) if probe else extract_streams
        # Few blocks: small tensors, kept between the images' large ones, would fragment the heap.
        answers: list[tuple[int, float, int]] = []
        contexts = None
        for _, pictures in predictor.batches([sample.path for sample in samples], 'Evaluating'):
            features = extract(model, predictor.normalized(pictures))
            scores, predicted = predictor.scores(model.head((features.causal,))).cpu().max(1)
            plain = (
                functional.linear(features.mixed.cpu(), **probe['plain']).argmax(1) if probe else predicted
            )
            if contexts is None:
                contexts = torch.empty(len(samples), features.confounder.shape[1])
            contexts[len(answers) :][: len(pictures)] = features.confounder
            answers += zip(predicted.tolist(), scores.tolist(), plain.tolist(), strict=True)
        assert contexts is not None
        predicted, scores, plain = map(torch.tensor, zip(*answers, strict=True))
        read = [sample for sample in samples if sample.path not in predictor.faults]
        labels = torch.tensor([sample.label for sample in read])
        return cls([*read], labels, predicted, scores, plain if probe else None, contexts[: len(read)])

    @classmethod
    def of_folds(cls, findings: Findings, samples: Sequence[Sample]) -> Self:
        """Return the cross-validation's answers on the training ``samples``, and on any kept features."""
        rows = findings.checked.nonzero()[:, 0]
        parts = (
            findings.labels,
            findings.predicted,
            findings.scores,
            findings.plain_predicted,
            findings.contexts,
        )
        own = [samples[row] if row < len(samples) else None for row in rows.tolist()]
        return cls(own, *(part[rows] for part in parts))

    def accuracies(self, prefix: str, plain: bool = False) -> dict[str, float]:
        predicted = self.plain_predicted if plain else self.predicted
        if predicted is None or not len(predicted):
            return {}
        hits = predicted == self.labels
        return {
            f'{prefix}/top1': 100 * hits.double().mean().item(),
            f'{prefix}/balanced': class_accuracies(hits, self.labels)[1].mean().item(),
        }

    def metrics(self, train_counts: Sequence[int]) -> dict[str, float]:
        if not self.samples:
            return {}
        hits = self.predicted == self.labels
        figures = self.accuracies('accuracy') | self.accuracies('plain', plain=True)
        figures |= {
            f'shot/{key}': value for key, value in shot_accuracies(hits, self.labels, train_counts).items()
        }
        if all(contexts := [sample and sample.context for sample in self.samples]):
            results = list(zip(self.labels.tolist(), contexts, hits.tolist(), strict=True))
            figures |= {
                f'context/{key}': value for key, value in GroupAccuracy().compute_metrics(results).items()
            }
        return figures

    def worst_mistakes(self, count: int) -> list[tuple[Path, int]]:
        """Return the images that the model is most sure of and wrong about, with their rows."""
        order = self.scores.argsort(descending=True, stable=True)
        wrong = order[(self.predicted != self.labels)[order]].tolist()
        return [(sample.path, row) for row in wrong if (sample := self.samples[row])][:count]
