"""Images that are like none of a model's classes."""

from torch import Tensor

from mmcaam.causal.familiarity import Familiarity
from mmcaam.structures import Features
from mmcaam.structures.model_file import ModelFile


def tells_unknown(file: ModelFile) -> bool:
    """A model does if ``fit`` or ``extend`` made it on a frozen backbone, from format 2 on."""
    return 'familiarity' in (file.probe or {})


def is_unknown(file: ModelFile, features: Features) -> Tensor:
    """Return whether each of N images is like no class (N,), for a model that :func:`tells_unknown`."""
    assert file.probe is not None
    return Familiarity(**file.probe['familiarity']).is_unknown(features.mixed.cpu())
