"""A run's data sets, built and checked once, however many stages use them."""

import copy
from collections import Counter
from functools import cached_property
from typing import Any

from mmengine.config import Config
from mmpretrain.registry import DATASETS

from mmcaam.datasets.inspection import check_images, columns, pipeline_of, with_pipeline
from mmcaam.evaluation import ShotAccuracy
from mmcaam.utils.errors import UserError


class DatasetCache:
    """Builds each distinct data set config once.

    Args:
        decode_images: Whether to decode every image file first, to find the corrupt ones.
    """

    def __init__(self, decode_images: bool) -> None:
        self.decode_images = decode_images
        self._built: dict[str, Any] = {}

    def __getitem__(self, config: dict) -> Any:
        key = repr(config)
        if key not in self._built:
            dataset = DATASETS.build(copy.deepcopy(config))
            if len(dataset) == 0:
                raise UserError(f'The data set {config["type"]} has no samples. Check its paths and indices.')
            if self.decode_images:
                check_images([path for path in columns(dataset, 'img_path')[0] if path])
            self._built[key] = dataset
        return self._built[key]


class StageData:
    """One stage's view of the cache."""

    def __init__(self, cfg: Config, cache: DatasetCache) -> None:
        self.cfg = cfg
        self.cache = cache

    def attach(self, loader_cfg: dict) -> dict:
        """Return a loader's config with the built data set in it, which mmengine then uses as it is."""
        return {**loader_cfg, 'dataset': _Uncopied(self.cache[loader_cfg['dataset']])}

    @property
    def train(self) -> Any:
        if not self.cfg.get('train_dataloader'):
            raise UserError("A hook or metric needs the training set. Add the run's train_dataloader.")
        return self.cache[self.cfg.train_dataloader.dataset]

    @property
    def test_pipeline(self) -> list:
        loader = self.cfg.get('test_dataloader') or self.cfg.get('val_dataloader')
        if not loader:
            raise UserError(
                'The config needs a test_dataloader or a val_dataloader: its pipeline says how the model '
                'sees images without augmentation.'
            )
        return pipeline_of(loader.dataset)

    @cached_property
    def plain_train(self) -> Any:
        """The training set without augmentation."""
        return with_pipeline(self.train, self.test_pipeline)

    @cached_property
    def train_labels(self) -> list[int]:
        return list(map(int, columns(self.train, 'gt_label')[0]))

    @cached_property
    def class_counts(self) -> list[int]:
        counts = Counter(self.train_labels)
        named = self.train.metainfo.get('classes') or ()
        stated = self.cfg.model.get('head', {}).get('num_classes')
        return [counts[label] for label in range(len(named) or stated or max(counts) + 1)]

    @cached_property
    def classes(self) -> list[str]:
        return list(map(str, self.train.metainfo.get('classes') or range(len(self.class_counts))))

    def adopt(self, stored: dict) -> None:
        """Take the classes and their sizes from a ``model.pth``, so that testing needs no training set."""
        if 'class_counts' in stored:
            self.classes, self.class_counts = stored['classes'], stored['class_counts']

    def inform(self, evaluator: Any) -> Any:
        """Give the class sizes to the metrics that need them."""
        for metric in evaluator.metrics:
            if isinstance(metric, ShotAccuracy) and metric.class_counts is None:
                metric.class_counts = self.class_counts
        return evaluator


class _Uncopied:
    """mmengine deep-copies a loader's config. Copying this yields the data set itself."""

    def __init__(self, dataset: Any) -> None:
        self.dataset = dataset

    def __deepcopy__(self, memo: dict) -> Any:
        return self.dataset
