"""Reading image files as a person sees them."""

from pathlib import Path
from typing import BinaryIO

import numpy as np
from mmcv.transforms import BaseTransform
from mmpretrain.registry import TRANSFORMS
from PIL import Image, ImageOps

from mmcaam.utils.errors import UserError

# Pillow's other formats include EPS, which it decodes by running Ghostscript.
FORMATS = ('JPEG', 'PNG', 'WEBP', 'TIFF', 'BMP', 'GIF', 'PPM')
EXTENSIONS = ('jpg', 'jpeg', 'png', 'webp', 'tif', 'tiff', 'bmp', 'gif', 'ppm')


def read_image(path: str | Path | BinaryIO, min_edge: int | None = None) -> np.ndarray:
    """Return an image as (h, w, 3) RGB bytes: upright, in 8 bits, and on white where transparent.

    The format is told from the content. A JPEG may be decoded at a smaller size, no less than ``min_edge``.
    """
    try:
        with Image.open(path, formats=FORMATS) as file:
            if min_edge:
                file.draft('RGB', (min_edge, min_edge))
            image = ImageOps.exif_transpose(file)
    except Image.UnidentifiedImageError as error:
        raise UserError(f'{path}: not an image in any of the formats {", ".join(FORMATS)}') from error
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise UserError(f'{path}: {error}') from error
    if image.mode.startswith('I'):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new('RGBA', image.size, 'white'), image.convert('RGBA'))
    return np.array(image.convert('RGB'))


@TRANSFORMS.register_module()
class LoadRGBImage(BaseTransform):
    """Upstream's ``LoadImageFromFile`` through :func:`read_image`. Gives RGB, so use ``to_rgb=False``.

    Args:
        min_edge: The size that later transforms need. Large JPEGs load several times faster with it.
    """

    def __init__(self, min_edge: int | None = None) -> None:
        self.min_edge = min_edge

    def transform(self, results: dict) -> dict:
        image = read_image(results['img_path'], self.min_edge)
        return results | {'img': image, 'img_shape': image.shape[:2], 'ori_shape': image.shape[:2]}
