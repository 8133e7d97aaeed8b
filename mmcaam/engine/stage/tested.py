from dataclasses import dataclass
from typing import Self

from mmcaam.compat.checkpoints import read_checkpoint
from mmcaam.structures.model_file import ModelFile


@dataclass(frozen=True)
class Tested:
    """What is known of the weights that a test gets.

    Attributes:
        file: Their ``model.pth``. None stands for a checkpoint, which no finishing has changed yet.
        classes: The names of their classes, if the file has them.
    """

    file: ModelFile | None = None
    classes: list[str] | None = None

    @classmethod
    def read(cls, source: str | None) -> Self:
        if not source or '://' in source:
            return cls()
        content = read_checkpoint(source)
        if 'classes' in content:
            file = ModelFile.of_content(content, source)
            file.require_own_classes(source, 'tested from a config')
            return cls(file, file.classes)
        names = (content.get('meta', {}).get('dataset_meta') or {}).get('classes')
        return cls(None, list(map(str, names)) if names else None)
