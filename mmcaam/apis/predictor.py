"""A ``model.pth`` at work on image files."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

import torch
from mmengine.device import get_device
from torch import Tensor

from mmcaam.datasets.images import reading_pool
from mmcaam.datasets.transforms.preprocessing import Preprocessing
from mmcaam.models.encoding import encode
from mmcaam.structures import Features
from mmcaam.structures.model_file import ModelFile
from mmcaam.utils.errors import UserError, bullet_list
from mmcaam.utils.progress import with_progress

from .messages import tell

BATCH_SIZE = 8


class Predictor:
    """Prepares images as the model's own test did, and gives calibrated scores.

    Attributes:
        faults: Why the files that ``batches`` passed over cannot be read.
    """

    def __init__(self, file: ModelFile, device: str = 'cpu') -> None:
        self.file = file
        self.preprocessing = Preprocessing(**file.preprocessing)
        self.preprocessing.check()
        self.model = file.for_inference().build().requires_grad_(False).to(device)
        self.faults: dict[Path, str] = {}
        if self.preprocessing.is_assumed:
            tell(
                'This model file is of format 1, which does not hold its test pipeline. It gets RGB images, '
                'smoothly resized.\nIf it was trained otherwise, as on BGR images or a crop of resized ones, '
                'its answers are off: run its training again with --resume, which stores the pipeline.'
            )

    @classmethod
    def load(cls, path: str | Path) -> Self:
        return cls(ModelFile.load(path), get_device())

    def normalized(self, pictures: Tensor) -> Tensor:
        return self.model.data_preprocessor({'inputs': pictures})['inputs']

    def features(self, pictures: Tensor) -> Features:
        return encode(self.model, self.normalized(pictures)).features

    def scores(self, logits: Tensor) -> Tensor:
        return (logits.float() / self.file.temperature).softmax(1)

    def batches(self, paths: Sequence[Path], description: str) -> Iterator[tuple[list[Path], Tensor]]:
        """Yield the files that can be read, and their pictures (N, C, H, W). Some must be readable."""
        groups = [paths[start : start + BATCH_SIZE] for start in range(0, len(paths), BATCH_SIZE)]
        with reading_pool() as pool:
            for group in with_progress(groups, description, len(groups)):
                read = zip(group, pool.map(self._picture, group), strict=True)
                pairs = [(path, picture) for path, picture in read if picture is not None]
                # A pipeline without a crop gives each image its own shape.
                for _, run in itertools.groupby(pairs, lambda pair: pair[1].shape):
                    files, pictures = zip(*run, strict=True)
                    yield list(files), torch.stack(pictures)
        if paths and all(path in self.faults for path in paths):
            raise UserError(f'No image can be read:\n{bullet_list(self.faults.values())}')

    def _picture(self, path: Path) -> Tensor | None:
        try:
            return self.preprocessing(path)
        except UserError as error:
            self.faults[path] = str(error)
            return None
