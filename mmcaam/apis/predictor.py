"""A ``model.pth`` at work on image files."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

import torch
from mmengine.device import get_device
from torch import Tensor, nn

from mmcaam.datasets.images import read_image, reading_pool
from mmcaam.datasets.transforms.resizing import decoding_edge, smooth_resize
from mmcaam.structures.model_file import ModelFile
from mmcaam.utils.errors import UserError, bullet_list
from mmcaam.utils.progress import with_progress

BATCH_SIZE = 8


class Predictor(nn.Module):
    """From RGB bytes (N, H, W, 3) of any size to calibrated scores (N, K).

    Attributes:
        faults: Why the files that ``batches`` passed over cannot be read.
    """

    mean: Tensor
    std: Tensor

    def __init__(self, file: ModelFile) -> None:
        super().__init__()
        self.file = file
        self.model = file.build().requires_grad_(False)
        self.size: list[int] = file.preprocessing['size']
        for name in ('mean', 'std'):
            self.register_buffer(name, torch.tensor(file.preprocessing[name]).float()[:, None, None])
        self.faults: dict[Path, str] = {}
        self.eval()

    @classmethod
    def load(cls, path: str | Path) -> Self:
        return cls(ModelFile.load(path)).to(get_device())

    def forward(self, images: Tensor) -> Tensor:
        return self.scores(self.model(self.normalized(self.resized(images))))

    def resized(self, images: Tensor) -> Tensor:
        """Return (N, 3, H, W) at the model's size, from 0 to 255."""
        images = images.permute(0, 3, 1, 2)
        if short_edge := self.file.preprocessing['short_edge']:
            # Cropping first lets the resized shape be the same for every image, as an export needs.
            height, width = images.shape[2:]
            short = torch.sym_min(height, width)
            rows, columns = (torch.sym_max(short * edge // short_edge, 1) for edge in self.size)
            images = images.narrow(2, (height - rows) // 2, rows).narrow(3, (width - columns) // 2, columns)
        return smooth_resize(images, self.size)

    def normalized(self, pictures: Tensor) -> Tensor:
        return (pictures.to(self.mean.device) - self.mean) / self.std

    def scores(self, logits: Tensor) -> Tensor:
        return (logits.float() / self.file.temperature).softmax(1)

    def batches(self, paths: Sequence[Path], description: str) -> Iterator[tuple[list[Path], Tensor]]:
        """Yield the files that can be read, and their ``resized`` pictures. Some must be readable."""
        groups = [paths[start : start + BATCH_SIZE] for start in range(0, len(paths), BATCH_SIZE)]
        with reading_pool() as pool:
            for group in with_progress(groups, description, len(groups)):
                pictures = [picture for picture in pool.map(self._picture, group) if picture is not None]
                if pictures:
                    yield [path for path in group if path not in self.faults], torch.cat(pictures)
        if paths and all(path in self.faults for path in paths):
            raise UserError(f'No image can be read:\n{bullet_list(self.faults.values())}')

    def _picture(self, path: Path) -> Tensor | None:
        edge = self.file.preprocessing['short_edge'] or max(self.size)
        try:
            return self.resized(torch.from_numpy(read_image(path, decoding_edge(edge)))[None])
        except UserError as error:
            self.faults[path] = str(error)
            return None
