"""The resizing that training, prediction and an exported model share."""

from collections.abc import Sequence

import torch
from mmcv.transforms import BaseTransform
from mmpretrain.registry import TRANSFORMS
from torch import Tensor
from torch.nn import functional


def smooth_resize(images: Tensor, size: list[int]) -> Tensor:
    """Resize (N, C, H, W) with antialiasing and without rounding, which ONNX can do alike."""
    return functional.interpolate(images.float(), size, mode='bilinear', antialias=True)


def decoding_edge(size: int) -> int:
    """Return the short edge from which on decoding a JPEG any larger changes little."""
    return 2 * size


def central_part(images: Tensor, size: Sequence[int], short_edge: int) -> Tensor:
    """Return what a centre crop of ``size`` would show of images (N, C, H, W) with this ``short_edge``."""
    height, width = images.shape[2:]
    short = torch.sym_min(height, width)
    rows, columns = (torch.sym_max(short * edge // short_edge, 1) for edge in size)
    return images.narrow(2, (height - rows) // 2, rows).narrow(3, (width - columns) // 2, columns)


@TRANSFORMS.register_module()
class SmoothResize(BaseTransform):
    """Resizes an image exactly as an exported model does.

    Args:
        size: A square's edge, or a height and a width.
        short_edge: Show only what a centre crop would, after resizing to this. By default, the whole image.
    """

    def __init__(self, size: int | Sequence[int], short_edge: int | None = None) -> None:
        self.size = [size, size] if isinstance(size, int) else list(size)
        self.short_edge = short_edge

    def resized(self, images: Tensor) -> Tensor:
        shown = central_part(images, self.size, self.short_edge) if self.short_edge else images
        return smooth_resize(shown, self.size)

    def transform(self, results: dict) -> dict:
        image = self.resized(torch.atleast_3d(torch.from_numpy(results['img'])).permute(2, 0, 1)[None])
        return results | {'img': image[0].permute(1, 2, 0).numpy(), 'img_shape': tuple(self.size)}
