"""The resizing that training, prediction and an exported model share."""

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


@TRANSFORMS.register_module()
class SmoothResize(BaseTransform):
    """Resizes the whole image to a square of ``size`` pixels, exactly as ``mmcaam predict`` does."""

    def __init__(self, size: int) -> None:
        self.size = size

    def transform(self, results: dict) -> dict:
        image = smooth_resize(torch.from_numpy(results['img']).permute(2, 0, 1)[None], [self.size] * 2)
        return results | {'img': image[0].permute(1, 2, 0).numpy(), 'img_shape': (self.size,) * 2}
