"""The results of ``fit``, ``extend`` and ``evaluate``: a few lines, ``metrics.json`` and ``report.html``."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from mmcaam.causal.context_clusters import cluster_contexts
from mmcaam.engine.run_directory import write_metrics
from mmcaam.models.attention import attention_maps
from mmcaam.utils.errors import UserError
from mmcaam.utils.files import write_text_atomically
from mmcaam.visualization.pictures import beside_attention
from mmcaam.visualization.report import Gallery, Report, Tile, render_report

from .assessment import Assessment
from .intake import Sample
from .messages import tell
from .outputs import REPORT_FILE, writing_to
from .predictor import Predictor

# They bound the report's size and the time that it takes.
ROW_LENGTH, MAX_CLASS_ROWS, MISTAKES, ATTENTION_MAPS = 6, 200, 24, 8


class Measurement(NamedTuple):
    """An assessment, with what its images are and what to bear in mind about them.

    Attributes:
        in_training_contexts: The assessment on held-out training images, which may be the same one.
    """

    assessment: Assessment
    images: str
    caveat: str = ''
    in_training_contexts: Assessment | None = None


class Contexts(NamedTuple):
    """Samples, their confounder stream (N, C), and how unusual that is for their class (N,)."""

    samples: Sequence[Sample]
    features: Tensor
    rarity: Tensor


def publish(
    out: Path,
    title: str,
    predictor: Predictor,
    measurement: Measurement,
    contexts: Contexts,
    notes: list[str],
    skipped: list[str],
) -> dict[str, float]:
    assessment, classes = measurement.assessment, predictor.file.classes
    metrics = assessment.metrics(predictor.file.class_counts)
    if measurement.in_training_contexts:
        metrics |= measurement.in_training_contexts.accuracies('training_contexts')
    headline = _headline(metrics, measurement)
    try:
        attention = _attention_tiles(predictor, [sample for sample in assessment.samples if sample])
    except UserError as error:
        attention, notes = [], [*notes, str(error)]
    report = Report(
        title=title,
        headline=headline,
        caveat=measurement.caveat,
        metrics=metrics,
        notes=notes,
        skipped=skipped,
        classes=classes,
        train_counts=predictor.file.class_counts,
        labels=assessment.labels,
        predicted=assessment.predicted,
        plain_predicted=assessment.plain_predicted,
        contexts=_context_galleries(contexts, classes),
        atypical=_atypical_galleries(contexts, classes),
        attention=attention,
        mistakes=_mistake_tiles(assessment, classes),
    )
    with writing_to(out):
        write_metrics(out, metrics)
        write_text_atomically(out / REPORT_FILE, render_report(report))
    print(f'{headline} {measurement.caveat}'.strip(), flush=True)
    tell(f'Report: {out / REPORT_FILE}')
    return metrics


def _headline(metrics: dict[str, float], measurement: Measurement) -> str:
    if not metrics:
        return 'No accuracy was measured, since no class has two different images.'
    plain = f' The plain model has {metrics["plain/balanced"]:.1f}%.' if 'plain/balanced' in metrics else ''
    return (
        f'On {len(measurement.assessment.labels):,} {measurement.images}: '
        f'accuracy {metrics["accuracy/top1"]:.1f}%, and {metrics["accuracy/balanced"]:.1f}% averaged over '
        f'classes.{plain}'
    )


def _context_galleries(contexts: Contexts, classes: Sequence[str]) -> list[Gallery]:
    galleries = []
    for number, rows in enumerate(cluster_contexts(contexts.features.float()), 1):
        members = [contexts.samples[row] for row in rows.tolist()]
        counts = Counter(sample.label for sample in members).most_common(3)
        shares = ', '.join(f'{classes[label]} ({count / len(members):.0%})' for label, count in counts)
        tiles = [Tile(sample.path, classes[sample.label], sample.path) for sample in members[:ROW_LENGTH]]
        galleries.append(Gallery(f'Context {number}', f'{len(members):,} images: {shares}', tiles))
    return galleries


def _atypical_galleries(contexts: Contexts, classes: Sequence[str]) -> list[Gallery]:
    by_class: dict[int, list[Path]] = {}
    for row in contexts.rarity.argsort(descending=True, stable=True).tolist():
        by_class.setdefault(contexts.samples[row].label, []).append(contexts.samples[row].path)
    return [
        Gallery(classes[label], '', [Tile(path, path.name, path) for path in paths[:ROW_LENGTH]])
        for label, paths in sorted(by_class.items())[:MAX_CLASS_ROWS]
    ]


def _mistake_tiles(assessment: Assessment, classes: Sequence[str]) -> list[Tile]:
    tiles = []
    for path, row in assessment.worst_mistakes(MISTAKES):
        truth, answer = (classes[int(part[row])] for part in (assessment.labels, assessment.predicted))
        tiles.append(Tile(path, f'{truth}, taken for {answer} ({assessment.scores[row]:.0%})', path))
    return tiles


def _attention_tiles(predictor: Predictor, samples: Sequence[Sample]) -> list[Tile]:
    """Show one random image of as many classes as there is room for, and more if the classes are few."""
    order = torch.randperm(len(samples), generator=torch.Generator().manual_seed(0)).tolist()
    shuffled = [samples[row] for row in order]
    firsts = {sample.label: sample.path for sample in shuffled}
    paths = list(dict.fromkeys([*firsts.values(), *(sample.path for sample in shuffled)]))[:ATTENTION_MAPS]
    tiles = []
    for group, pictures in predictor.batches(paths, 'Drawing attention'):
        inputs = predictor.normalized(pictures)
        maps, answers = (
            attention_maps(predictor.model, inputs)['causal'].cpu(),
            predictor.model(inputs).argmax(1),
        )
        for path, picture, attention, answer in zip(group, pictures, maps, answers, strict=True):
            tiles.append(Tile(beside_attention(picture, attention), predictor.file.classes[answer], path))
    return tiles
