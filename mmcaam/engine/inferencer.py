"""Upstream's ``ImageClassificationInferencer`` reads every image as BGR, and knows only its own loader."""

from collections.abc import Callable
from typing import Any

from mmengine.config import Config
from mmengine.dataset import Compose
from mmpretrain.apis import ImageClassificationInferencer
from mmpretrain.registry import TRANSFORMS

from mmcaam.datasets.transforms.preprocessing import UPSTREAM_LOADER, reads_files

from .stage.plain_view import holds_bgr, plain_pipeline


def teach_inferencer() -> None:
    """For a config that uses mmcaam, give its pipeline the colours that it gets in the config's tests."""
    upstream = ImageClassificationInferencer._init_pipeline

    def init_pipeline(inferencer: Any, cfg: Config) -> Callable:
        uses_mmcaam = 'mmcaam' in str(cfg.get('custom_imports')) or cfg.model.type == 'CausalClassifier'
        return _pipeline(cfg) if uses_mmcaam else upstream(inferencer, cfg)

    ImageClassificationInferencer._init_pipeline = init_pipeline


def _pipeline(cfg: Config) -> Compose:
    pipeline = plain_pipeline(cfg)
    is_bgr = pipeline[0]['type'] == UPSTREAM_LOADER if reads_files(pipeline) else holds_bgr(cfg)
    transforms = [TRANSFORMS.build(transform) for transform in pipeline[reads_files(pipeline) :]]
    return Compose(transforms if is_bgr else [_to_rgb, *transforms])


def _to_rgb(results: dict) -> dict:
    return results | {'img': results['img'][..., ::-1].copy()}
