"""The results of ``fit``, ``extend`` and ``evaluate``: a few lines, ``metrics.json`` and ``report.html``."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from mmcaam.engine.run_directory import write_metrics
from mmcaam.utils.errors import UserError, bullet_list
from mmcaam.utils.writer import write_output
from mmcaam.visualization.report import Estimate, Gallery, Report, render_report

from . import galleries
from .assessment import Assessment
from .estimates import OtherContexts
from .galleries import Contexts
from .messages import counted, tell
from .outputs import REPORT_FILE, writing_to
from .predictor import Predictor


class Measurement(NamedTuple):
    """An assessment, with what its images are and what to bear in mind about them.

    Attributes:
        in_training_contexts: The assessment on held-out training images, which may be the same one.
        repeats: Repeat shots among the training images.
    """

    assessment: Assessment
    images: str
    caveat: str = ''
    in_training_contexts: Assessment | None = None
    other_contexts: OtherContexts | None = None
    repeats: Sequence[Gallery] = ()


def publish(
    out: Path,
    title: str,
    predictor: Predictor,
    measurement: Measurement,
    contexts: Contexts,
    notes: list[str],
    skipped: list[str],
) -> dict[str, float]:
    assessment, classes, elsewhere = (
        measurement.assessment,
        predictor.file.classes,
        measurement.other_contexts,
    )
    metrics, balanced = _metrics(measurement, predictor.file.class_counts), assessment.balanced()
    caveats = [text for text in (measurement.caveat, _leak_warning(assessment, metrics)) if text]
    try:
        attention = galleries.attention_tiles(predictor, [sample for sample in assessment.samples if sample])
    except UserError as error:
        attention, notes = [], [*notes, str(error)]
    lines = [
        _headline(metrics, balanced, measurement),
        elsewhere and elsewhere.sentence(),
        _verdict(metrics, predictor.file.class_counts),
    ]
    report = Report(
        title=title,
        summary=[line for line in lines if line],
        caveats=caveats,
        metrics=metrics,
        balanced=balanced,
        other_contexts=elsewhere and elsewhere.estimate,
        notes=notes,
        skipped=skipped,
        classes=classes,
        train_counts=predictor.file.class_counts,
        labels=assessment.labels,
        predicted=assessment.predicted,
        scores=assessment.scores,
        plain_predicted=assessment.plain_predicted,
        repeats=[*galleries.leak_galleries(assessment), *measurement.repeats],
        ties=contexts.ties(classes),
        contexts=galleries.context_galleries(contexts, classes),
        atypical=galleries.atypical_galleries(contexts, classes),
        attention=attention,
        mistakes=galleries.mistake_tiles(assessment, classes),
    )
    with writing_to(out):
        write_metrics(out, metrics)
    page = write_output(out / REPORT_FILE, render_report(report).encode())
    print(*report.summary, *caveats, sep='\n', flush=True)
    if report.ties:
        tell(f'Photograph these classes in other contexts next:\n{bullet_list(report.ties)}')
    tell(f'Report: {page}')
    return metrics


def _metrics(measurement: Measurement, train_counts: Sequence[int]) -> dict[str, float]:
    assessment, elsewhere = measurement.assessment, measurement.other_contexts
    metrics = assessment.metrics(train_counts)
    if measurement.in_training_contexts:
        metrics |= measurement.in_training_contexts.accuracies('training_contexts')
    if elsewhere and elsewhere.estimate:
        metrics |= elsewhere.estimate.metrics('other_contexts/accuracy/balanced')
    if assessment.leaked is not None and assessment.leaked.any():
        metrics |= assessment.take(~assessment.leaked).accuracies('without_repeats')
    return metrics


def _headline(metrics: dict[str, float], balanced: Estimate | None, measurement: Measurement) -> str:
    if not balanced:
        return (
            'No accuracy was measured, since no class has two new images that are not copies or of one group.'
        )
    return (
        f'On {len(measurement.assessment.labels):,} {measurement.images}: '
        f'accuracy {metrics["accuracy/top1"]:.1f}%, and {balanced} averaged over classes.'
    )


def _verdict(metrics: dict[str, float], train_counts: Sequence[int]) -> str:
    if 'plain/balanced' not in metrics:
        return ''
    gain = round(metrics['accuracy/balanced'] - metrics['plain/balanced'], 1)
    outcome = (
        f'{"this model" if gain > 0 else "it"} wins by {abs(gain)} points' if gain else 'the two are level'
    )
    return (
        'The baseline is the plain model, a logistic regression on the same backbone with nothing done '
        f'against bias: it has {metrics["plain/balanced"]:.1f}% on the measured images, so {outcome}.'
    ) + ' The baseline cannot give a class that has no training image.' * (0 in train_counts)


def _leak_warning(assessment: Assessment, metrics: dict[str, float]) -> str:
    if assessment.leaked is None or not assessment.leaked.any():
        return ''
    rest = metrics.get('without_repeats/balanced')
    return (
        f'The training images include a repeat shot or a close look-alike of '
        f'{counted(int(assessment.leaked.sum()), "measured image")}, which flatters the model. '
        + ('No other is left.' if rest is None else f'The others give {rest:.1f}%, averaged over classes.')
    )
