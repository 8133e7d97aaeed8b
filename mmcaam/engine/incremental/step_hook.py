"""What every incremental step does, whatever its method."""

import json
from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import torch
from mmengine.device import get_device
from mmengine.dist import broadcast_object_list, is_main_process
from mmengine.hooks import Hook
from torch import Tensor

from mmcaam.causal.herding import herd
from mmcaam.datasets.exemplar_images import encode_sample
from mmcaam.evaluation.incremental_accuracy import IncrementalAccuracy, StepAccuracy
from mmcaam.structures.exemplars import Exemplars
from mmcaam.utils.files import write_text_atomically
from mmcaam.visualization.accuracy_matrix import plot_accuracy_matrix

from ..run_directory import MATRIX_FILE, MATRIX_PLOT
from ..stage.step_data import StepData
from .inheritance import inherit_weights


class Labelled(NamedTuple):
    """Features (N, C) and their labels (N,), on the model's device."""

    features: Tensor
    labels: Tensor


class StepHook(Hook):
    """Starts a step from the previous one's model, and gathers what the next one gets.

    Methods' hooks find it as ``runner.step``, and share its two feature passes, before and after training.
    Ranks share those passes, so all must read the same attributes in the same order.
    """

    priority = 'HIGH'

    def __init__(self, runner: Any, data: StepData) -> None:
        self.runner = runner
        self.data = data

    @cached_property
    def teacher(self) -> Any:
        return self.data.previous and self.data.previous.build().requires_grad_(False).to(get_device())

    @cached_property
    def taught(self) -> Labelled:
        """The training set, as the previous step's model sees it."""
        return self.training_set(self.teacher)

    @cached_property
    def learned(self) -> Labelled:
        """The training set, as the trained model sees it."""
        return self.training_set(self.runner.bare_model)

    @cached_property
    def memory(self) -> Labelled:
        """The part of ``learned`` that is kept as exemplars, of old classes and new."""
        start = len(self.data.new_samples)
        old = [start + row for row in self._within_budget(self.data.train_labels[start:])]
        rows = torch.tensor(old + self._herded, dtype=torch.long)
        return Labelled(self.learned.features[rows], self.learned.labels[rows])

    @cached_property
    def metric(self) -> IncrementalAccuracy:
        if self.runner.tested_file is None:
            stored = self.data.previous and self.data.previous.incremental
        else:
            stored = self.runner.tested_file.get('incremental')
        rows = stored['accuracy'] if stored else []
        return IncrementalAccuracy(self.data.group_sizes, [StepAccuracy(**row) for row in rows])

    def before_train(self, runner: Any) -> None:
        if self.teacher is not None:
            runner.bare_model.learn_from(self.teacher)
            if runner.iter == 0:
                inherit_weights(runner.bare_model, self.teacher)

    def before_test(self, runner: Any) -> None:
        runner.test_evaluator.metrics.append(self.metric)

    def after_test(self, runner: Any) -> None:
        if is_main_process():
            directory: Path = runner.results_dir
            write_text_atomically(directory / MATRIX_FILE, json.dumps(self._accuracy, indent=2) + '\n')
            plot_accuracy_matrix(directory / MATRIX_PLOT, self.metric.history, self.data.group_sizes)

    def result(self) -> dict[str, Any]:
        """Return ``model.pth``'s ``incremental`` entry. Only rank 0's is complete, but all must call this."""
        old, edge = self.data.exemplars, self.data.protocol.exemplar_edge
        kept, new = self._within_budget(old.labels), [self.data.new_samples[row] for row in self._herded]
        exemplars = Exemplars(
            [old.images[row] for row in kept] + [encode_sample(sample, edge) for sample in new],
            [old.labels[row] for row in kept] + [sample['gt_label'] for sample in new],
        )
        return dict(steps=self.data.group_sizes, accuracy=self._accuracy, exemplars=exemplars.to_tensors())

    @property
    def _accuracy(self) -> list[dict]:
        return [step._asdict() for step in self.metric.history]

    @property
    def _budget(self) -> int:
        return self.data.protocol.budget(len(self.data.classes))

    @cached_property
    def _herded(self) -> list[int]:
        """The training rows that become exemplars. Rank 0 chooses, since devices may round differently."""
        if not self._budget:
            return []
        features, labels = self.learned
        choice: list[list[int]] = [[]]
        if is_main_process():
            labels, kept = labels[: len(self.data.new_samples)], Counter(self.data.exemplars.labels)
            for label in labels.unique().tolist():
                rows = (labels == label).nonzero()[:, 0]
                choice[0] += rows[herd(features[rows], self._budget - kept[label])].tolist()
        broadcast_object_list(choice)
        return choice[0]

    def _within_budget(self, labels: list[int]) -> list[int]:
        """Return the positions of each class's first samples."""
        seen, kept = Counter[int](), []
        for row, label in enumerate(labels):
            seen[label] += 1
            if seen[label] <= self._budget:
                kept.append(row)
        return kept

    def training_set(self, model: Any) -> Labelled:
        features = self.runner.training_features(model).causal.to(get_device())
        return Labelled(features, torch.tensor(self.data.train_labels, device=features.device))
