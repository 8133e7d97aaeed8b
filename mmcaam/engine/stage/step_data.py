"""What one step may read: its new classes, and the exemplars in the previous step's ``model.pth``."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mmengine.config import Config

from mmcaam.datasets.exemplar_images import decoded_samples, file_samples
from mmcaam.datasets.inspection import pipeline_of, with_pipeline
from mmcaam.datasets.views.sample_list import SampleList
from mmcaam.structures.exemplars import Exemplars
from mmcaam.structures.model_file import ModelFile
from mmcaam.utils.errors import UserError

from ..incremental.protocol import Protocol
from .data import StageData
from .dataset_cache import DatasetCache


class StepData(StageData):
    """A step's data sets, with the classes renumbered in the order in which they come.

    The training set has the new images first, and then the exemplars.

    Args:
        number: The step, from 0.
        previous_file: The previous step's ``model.pth``. The checks before training do without.
    """

    def __init__(self, cfg: Config, cache: DatasetCache, number: int, previous_file: Path | None) -> None:
        super().__init__(cfg, cache)
        self.protocol = Protocol(**cfg.incremental)
        self.group_sizes = list(self.protocol.steps[: number + 1])
        self.num_old_classes = sum(self.group_sizes[:-1])
        self.previous_file = previous_file or self.protocol.previous
        self._evaluation_sets: dict[str, SampleList] = {}

    @cached_property
    def previous(self) -> ModelFile | None:
        if not self.previous_file:
            return None
        stored = ModelFile.load(self.previous_file)
        if stored.incremental is None or stored.classes != self.classes[: self.num_old_classes]:
            raise UserError(
                f"{self.previous_file} has other classes than this config's earlier steps.\n"
                'Restore incremental.steps and class_order, or train without --resume.'
            )
        return stored

    @cached_property
    def exemplars(self) -> Exemplars:
        stored = self.previous and self.previous.incremental
        return Exemplars.from_tensors(stored['exemplars']) if stored else Exemplars()

    @cached_property
    def classes(self) -> list[str]:
        return [self._all_names[label] for label in self._order]

    @cached_property
    def seen_counts(self) -> list[int]:
        counts = Counter(sample['gt_label'] for sample in self._new_samples)
        old = self.previous.class_counts if self.previous else [0] * self.num_old_classes
        return [count + counts[label] for label, count in enumerate(old + [0] * self.group_sizes[-1])]

    @cached_property
    def train(self) -> SampleList:
        return SampleList([*self.new_samples, *self._old_parts[0]], self.classes, self._train_pipeline)

    @property
    def new_samples(self) -> list[dict[str, Any]]:
        """The samples, exemplars aside, that are trained on."""
        return self._new_parts[0]

    @cached_property
    def held_out(self) -> SampleList:
        """The samples that ``incremental.held_out`` keeps out of training, without augmentation."""
        return SampleList(self._new_parts[1] + self._old_parts[1], self.classes, self.test_pipeline)

    def evaluation_set(self, config: dict) -> SampleList:
        if repr(config) not in self._evaluation_sets:
            samples = self._samples(config, first_class=0)
            if not samples:
                raise UserError(
                    f'The evaluation set {config["type"]} has no image of the first classes. Add some.'
                )
            self._evaluation_sets[repr(config)] = SampleList(samples, self.classes, pipeline_of(config))
        return self._evaluation_sets[repr(config)]

    def size_head(self, head_cfg: dict) -> None:
        head_cfg['num_classes'] = len(self.classes)

    def adopt(self, stored: dict) -> None:
        if stored.get('classes', self.classes) != self.classes:
            raise UserError(
                "The model has other classes than this config's step, or has them in another order.\n"
                "Use the config that it was trained with. An earlier step's must be in its step_N folder."
            )
        super().adopt(stored)

    @property
    def _train_pipeline(self) -> list:
        return pipeline_of(self.train_config)

    @cached_property
    def _all_names(self) -> list[str]:
        """The classes that labels in ``class_order`` refer to. Old ones may have left the training set."""
        return self.cache.class_names(self.evaluation_config if self.evaluates else self.train_config)

    @cached_property
    def _order(self) -> list[int]:
        return self.protocol.labels_in_order(self._all_names)[: sum(self.group_sizes)]

    def _samples(self, config: dict, first_class: int) -> list[dict[str, Any]]:
        """Return a data set's raw samples of the classes from ``first_class`` on, renumbered."""
        names, wanted = self.cache.class_names(config), list(enumerate(self._order))[first_class:]
        if names == self._all_names:
            numbers = {label: number for number, label in wanted}
        else:
            by_name = {self._all_names[label]: number for number, label in wanted}
            numbers = {label: by_name[name] for label, name in enumerate(names) if name in by_name}
        raw = with_pipeline(self.cache[config], ())
        samples = [
            raw[index] | {'gt_label': numbers[label]}
            for index, label in enumerate(self.cache.labels(config))
            if label in numbers
        ]
        self.cache.check_files([sample.get('img_path') for sample in samples])
        return samples

    @cached_property
    def _new_samples(self) -> list[dict[str, Any]]:
        samples = self._samples(self.train_config, 0 if self.protocol.previous else self.num_old_classes)
        present = {sample['gt_label'] for sample in samples}
        for label in range(self.num_old_classes, len(self.classes)):
            if label not in present:
                raise UserError(
                    f"The training set has no image of the class '{self.classes[label]}'.\n"
                    'Add some, or leave it out of incremental.class_order.'
                )
        return samples

    @cached_property
    def _new_parts(self) -> tuple[list, list]:
        return self._hold_out(self._new_samples)

    @cached_property
    def _old_parts(self) -> tuple[list, list]:
        images = self.exemplars.images
        if not images or 'img' in self._new_samples[0]:
            samples = decoded_samples(images)
        else:
            # Removed together with this object.
            self._exemplar_folder = TemporaryDirectory(prefix='mmcaam_')
            samples = file_samples(images, Path(self._exemplar_folder.name))
        labelled = zip(samples, self.exemplars.labels, strict=True)
        return self._hold_out([sample | {'gt_label': label} for sample, label in labelled])

    def _hold_out(self, samples: Sequence[dict[str, Any]]) -> tuple[list, list]:
        """Split each class's last samples off, but never its first."""
        count = self.protocol.held_out if self.num_old_classes else 0
        sizes, ranks = Counter(sample['gt_label'] for sample in samples), Counter[int]()
        parts: tuple[list, list] = [], []
        for sample in samples:
            label = sample['gt_label']
            parts[ranks[label] >= max(sizes[label] - count, 1)].append(sample)
            ranks[label] += 1
        return parts
