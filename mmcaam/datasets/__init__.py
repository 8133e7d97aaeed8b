"""Data sets, samplers and transforms. Each loads on first use, so that reading a list needs no torch."""

import importlib
from typing import Any

_HOMES = {
    'BAR': 'readers.bar',
    'CIFARArrays': 'readers.cifar',
    'ClassSampler': 'samplers.class_sampler',
    'ContextDigits': 'composed.context_digits',
    'ContextScenes': 'composed.context_scenes',
    'ImageFolder': 'readers.image_folder',
    'ImageNet9': 'readers.imagenet9',
    'ImageNetLT': 'readers.imagenet_lt',
    'ImagenetteContexts': 'readers.imagenette',
    'KeepInMemory': 'transforms.keeping',
    'LoadRGBImage': 'transforms.loading',
    'LongTailDataset': 'views.long_tail',
    'NICO': 'readers.nico',
    'OfficeCaltech': 'readers.office_caltech',
    'ScaleBoxes': 'transforms.boxes',
    'SmoothResize': 'transforms.resizing',
    'SplitSampler': 'samplers.split_sampler',
    'Waterbirds': 'readers.waterbirds',
    'WeightedSampler': 'samplers.weighted_sampler',
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f'module {__name__!r} has no attribute {name!r}')
    return getattr(importlib.import_module(f'{__name__}.{_HOMES[name]}'), name)
