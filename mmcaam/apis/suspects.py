"""``suspects.csv``: the labels that are worth a second look."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from .assessment import Assessment
from .intake import Sample

SUSPECTS_FILE = 'suspects.csv'


class Suspect(NamedTuple):
    """A row of the file. ``score`` is the probability that ``label`` is wrong."""

    path: str
    label: str
    likelier: str
    score: float
    reason: str


def find_suspects(samples: Sequence[Sample], assessment: Assessment, classes: Sequence[str]) -> list[Suspect]:
    """List the ``samples`` that are also there under another label, and then the assessment's mistakes."""
    answers = zip(
        assessment.samples, assessment.predicted.tolist(), assessment.label_scores.tolist(), strict=True
    )
    opinions = {sample: (answer, chance) for sample, answer, chance in answers if sample}
    labels_of: dict[int, set[int]] = defaultdict(set)
    for sample in samples:
        labels_of[sample.identity].add(sample.label)

    suspects = []
    for sample in samples:
        if others := sorted(labels_of[sample.identity] - {sample.label}):
            likelier = classes[opinions.pop(sample)[0]] if sample in opinions else ''
            reason = f'the same image is also labelled {", ".join(classes[label] for label in others)}'
            suspects.append(
                Suspect(str(sample.path.absolute()), classes[sample.label], likelier, 1.0, reason)
            )
    for sample, (answer, chance) in sorted(opinions.items(), key=lambda item: item[1][1]):
        if answer != sample.label:
            reason = 'a model that has not seen the image gives another class'
            suspects.append(
                Suspect(
                    str(sample.path.absolute()), classes[sample.label], classes[answer], 1 - chance, reason
                )
            )
    return suspects
