"""What a stage trains and is tested on."""

from collections import Counter
from functools import cached_property
from typing import Any

from mmengine.config import Config

from mmcaam.datasets.inspection import columns, pipeline_of, with_pipeline
from mmcaam.evaluation import ShotAccuracy
from mmcaam.utils.errors import UserError

from .dataset_cache import DatasetCache


class StageData:
    """One stage's view of the cache."""

    def __init__(self, cfg: Config, cache: DatasetCache) -> None:
        self.cfg = cfg
        self.cache = cache

    @property
    def train_config(self) -> dict:
        if not self.cfg.get('train_dataloader'):
            raise UserError("A hook or metric needs the training set. Add the run's train_dataloader.")
        return self.cfg.train_dataloader.dataset

    @property
    def evaluates(self) -> bool:
        return bool(self.cfg.get('test_dataloader') or self.cfg.get('val_dataloader'))

    @property
    def evaluation_config(self) -> dict:
        loader = self.cfg.get('test_dataloader') or self.cfg.get('val_dataloader')
        if not loader:
            raise UserError(
                'The config needs a test_dataloader or a val_dataloader: its pipeline says how the model '
                'sees images without augmentation.'
            )
        return loader.dataset

    @cached_property
    def train(self) -> Any:
        return self.cache.checked(self.train_config)

    def evaluation_set(self, config: dict) -> Any:
        return self.cache.checked(config)

    @property
    def validation(self) -> Any:
        return self.evaluation_set(self.cfg.val_dataloader.dataset)

    def attach(self, loader_cfg: dict, training: bool) -> dict:
        """Return a loader's config with the built data set in it, which mmengine then uses as it is."""
        dataset = self.train if training else self.evaluation_set(loader_cfg['dataset'])
        return {**loader_cfg, 'dataset': _Uncopied(dataset)}

    @property
    def test_pipeline(self) -> list:
        if 'test_pipeline' in self.cfg and not self.evaluates:
            return self.cfg.test_pipeline
        return pipeline_of(self.evaluation_config)

    @cached_property
    def plain_train(self) -> Any:
        """The training set without augmentation."""
        return with_pipeline(self.train, self.test_pipeline)

    @cached_property
    def plain_batches(self) -> Any:
        """The same images, for a feature pass: in whole batches, if the pipeline only packs them."""
        raw = with_pipeline(self.train, ())
        only_packs = all(
            isinstance(step, dict) and step['type'] == 'PackInputs' for step in self.test_pipeline
        )
        return raw if only_packs and getattr(raw, 'serves_batches', False) else self.plain_train

    @cached_property
    def train_labels(self) -> list[int]:
        return list(map(int, columns(self.train, 'gt_label')[0]))

    @cached_property
    def train_contexts(self) -> list[list]:
        """Each training sample's ``context``, and each one's ``context_group``. None where it has none."""
        return columns(self.train, 'context', 'context_group')

    @cached_property
    def class_counts(self) -> list[int]:
        """Each class's images in this stage's training set."""
        counts = Counter(self.train_labels)
        named = self.train.metainfo.get('classes') or ()
        stated = self.cfg.model.get('head', {}).get('num_classes')
        return [counts[label] for label in range(len(named) or stated or max(counts) + 1)]

    @cached_property
    def seen_counts(self) -> list[int]:
        """Each class's images that the model has ever been trained on."""
        return self.class_counts

    @cached_property
    def classes(self) -> list[str]:
        return list(map(str, self.train.metainfo.get('classes') or range(len(self.class_counts))))

    def size_head(self, head_cfg: dict) -> None:
        """Take the head's ``num_classes`` from the data, unless the config states it."""
        if 'num_classes' not in head_cfg:
            head_cfg['num_classes'] = len(self.classes)

    def adopt(self, stored: dict) -> None:
        """Take the classes and their sizes from a ``model.pth``, so that testing needs no training set."""
        if 'class_counts' in stored:
            self.classes = stored['classes']
            self.class_counts = self.seen_counts = stored['class_counts']

    def inform(self, evaluator: Any) -> Any:
        """Give the class sizes to the metrics that need them."""
        for metric in evaluator.metrics:
            if isinstance(metric, ShotAccuracy) and metric.class_counts is None:
                metric.class_counts = self.seen_counts
        return evaluator


class _Uncopied:
    """mmengine deep-copies a loader's config. Copying this yields the data set itself."""

    def __init__(self, dataset: Any) -> None:
        self.dataset = dataset

    def __deepcopy__(self, memo: dict) -> Any:
        return self.dataset
