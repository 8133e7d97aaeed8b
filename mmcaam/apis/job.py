"""One run of ``fit`` or ``extend``."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from mmcaam.structures.model_file import ModelFile

from .backbones import Backbone
from .context_names import PLACES
from .recipe import Recipe

# ObjectPooling's, for a new model.
MEAN_SHARE = 0.5


class Choices(NamedTuple):
    """What cross-validation chooses. It cannot on a tuned backbone, and must not overrule ``--val``."""

    stream: str
    strength: float
    alpha: float
    pull: float | None
    temperature: float | None

    @classmethod
    def stored_in(cls, file: ModelFile) -> Self:
        probe = file.probe or {}
        stream = 'mixed' if probe.get('is_plain') else file.model['neck']['stream'].replace('auto', 'causal')
        strength = 0.0 if probe.get('is_plain') else probe['strength']
        return cls(stream, strength, probe['alpha'], probe.get('pull'), file.temperature)


class Previous(NamedTuple):
    """The model that ``extend`` continues."""

    path: Path
    file: ModelFile


@dataclass(frozen=True)
class Job:
    """What a run's config is written from.

    Attributes:
        classes: All the classes, the previous model's first.
        validates: Whether it has a list of validation images.
        choices: What is settled beforehand: for a tuned backbone, or by an earlier ``--val``.
        contexts: The phrases by which its report names contexts.
    """

    recipe: Recipe
    backbone: Backbone
    classes: list[str]
    out: Path
    seed: int
    validates: bool = False
    previous: Previous | None = None
    choices: Choices | None = None
    contexts: Sequence[str] = PLACES

    @property
    def keeps_images(self) -> bool:
        """Whether it continues a model that was fine-tuned whole, with exemplars and DDE."""
        return self.previous is not None and self.previous.file.probe is None

    @property
    def tunes(self) -> bool:
        return self.recipe.fine_tune and self.previous is None

    @property
    def chooses_model(self) -> bool:
        return self.recipe.method == 'auto' and self.recipe.strength is None and not self.recipe.fine_tune

    @property
    def chooses_strength(self) -> bool:
        return self.chooses_model and self.validates

    @property
    def mean_share(self) -> float:
        """New features must be pooled as the kept ones were."""
        return self.previous.file.model['neck'].get('mean_share', 0.0) if self.previous else MEAN_SHARE
