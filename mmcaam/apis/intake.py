"""From a user's folder or list to checked images, each on one side of the split."""

import json
import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from mmcaam.datasets.collections.collection import Picture, class_key, class_names, read_collection
from mmcaam.datasets.collections.survey import survey_images
from mmcaam.utils.errors import UserError, bullet_list

from .messages import counted, tell, tell_skipped

MAX_CLASSES = 5000


class Sample(NamedTuple):
    """A readable image. Its copies have the same ``identity``."""

    path: Path
    label: int
    context: str
    identity: int


@dataclass
class Intake:
    """Samples by part: ``train``, ``val`` and ``test`` of the data, and ``use`` for ``--val``.

    Attributes:
        skipped: A line for each image that was left out, with the reason.
    """

    classes: list[str]
    parts: dict[str, list[Sample]]
    skipped: list[str] = field(default_factory=list)

    def annotations(self, part: str) -> str:
        """Return a part in the JSON of OpenMMLab's ``BaseDataset``."""
        samples = [
            dict(img_path=str(path.absolute()), gt_label=label, context=context or None, identity=identity)
            for path, label, context, identity in self.parts[part]
        ]
        return json.dumps(dict(metainfo=dict(classes=self.classes), data_list=samples), indent=1)

    def hold_out(self, share: float, seed: int) -> list[Sample]:
        """Move a share of each class out of training, copies together, but never all of a class."""
        by_class: dict[int, set[int]] = defaultdict(set)
        for sample in self.parts['train']:
            by_class[sample.label].add(sample.identity)
        owners = Counter(identity for identities in by_class.values() for identity in identities)
        rng, chosen = random.Random(seed), set()
        for identities in by_class.values():
            own = sorted(identity for identity in identities if owners[identity] == 1)
            chosen.update(rng.sample(own, max(round(share * len(own)), len(own) > 1)))
        held = [sample for sample in self.parts['train'] if sample.identity in chosen]
        self.parts['train'] = [sample for sample in self.parts['train'] if sample.identity not in chosen]
        return held


def evaluation_pictures(source: str | Path, preferred: str) -> list[Picture]:
    """Return the ``preferred`` part of the data, or else the part that is least likely to be trained on."""
    parts = read_collection(Path(source).expanduser())
    return next(parts[name] for name in (preferred, 'test', 'val', 'train') if parts[name])


def take_in(data: str | Path, val: str | Path | None, known_classes: Sequence[str]) -> Intake:
    """Read and check the images. Classes that are not known come after those that are."""
    pictures = read_collection(Path(data).expanduser())
    pictures['use'] = evaluation_pictures(val, 'val') if val else []
    _check_classes(data, list(class_names(pictures['train'], known_classes).values()))
    faults, identities = survey_images([picture.path for part in pictures.values() for picture in part])
    tell_skipped(faults.values())
    readable = [picture for picture in pictures['train'] if picture.path in identities]
    if not readable:
        raise UserError(f'{data} has no training image that can be read. Check its files and paths.')
    names = class_names(readable, known_classes)
    _check_classes(data, list(names.values()))

    intake = Intake(list(names.values()), {}, list(faults.values()))
    labels, trained = {key: label for label, key in enumerate(names)}, {identities[p.path] for p in readable}
    for part, members in pictures.items():
        intake.parts[part], left_out = [], []
        for path, label, context in (member for member in members if member.path in identities):
            if class_key(label) not in labels:
                left_out.append(f"{path}: no training image is of its class '{label}'")
            elif part != 'train' and identities[path] in trained:
                left_out.append(f'{path}: a copy of a training image')
            else:
                intake.parts[part].append(Sample(path, labels[class_key(label)], context, identities[path]))
        if left_out:
            tell(f'Left {counted(len(left_out), "image")} out of the evaluation:\n{bullet_list(left_out)}')
            intake.skipped += left_out
    if val and not intake.parts['use']:
        raise UserError(f'No image of --val {val} is left. Give new images of the same classes.')
    return intake


def _check_classes(data: str | Path, classes: Sequence[str]) -> None:
    if len(classes) < 2:
        found = f"only the class '{classes[0]}'" if classes else 'no class'
        raise UserError(
            f'{data} has training images of {found}, and a classifier needs two or more.\n'
            'Give the folder that directly holds a folder for each class, or add a class.'
        )
    if len(classes) > MAX_CLASSES:
        raise UserError(
            f'{data} gives {len(classes):,} classes, over the limit of {MAX_CLASSES:,}. Merge some.'
        )
