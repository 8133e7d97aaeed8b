"""Reading image files as a person sees them."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO

import numpy as np
from mmcv.transforms import BaseTransform
from mmpretrain.registry import TRANSFORMS
from PIL import Image, ImageOps

from mmcaam.utils.errors import UserError

# Pillow's other formats include EPS, which it decodes by running Ghostscript.
FORMATS = ('JPEG', 'PNG', 'WEBP', 'TIFF', 'BMP', 'GIF', 'PPM')
EXTENSIONS = ('jpg', 'jpeg', 'png', 'webp', 'tif', 'tiff', 'bmp', 'gif', 'ppm', 'jfif', 'jpe')
# Listed as unreadable, where other files are passed over in silence.
UNSUPPORTED_EXTENSIONS = ('heic', 'heif', 'avif', 'jxl', 'dng', 'cr2', 'cr3', 'nef', 'arw')
# Above the 200 million of the largest phone cameras, and so above Pillow's own limit.
MAX_PIXELS = 250_000_000
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
# From this short edge on, an image is shrunk by a whole factor before anything else copies it.
HUGE_EDGE = 6000


def read_image(path: str | Path | BinaryIO, min_edge: int | None = None) -> np.ndarray:
    """Return an image as (h, w, 3) RGB bytes: upright, in 8 bits, and on white where transparent.

    The format is told from the content. With ``min_edge``, a JPEG or a huge image may come out smaller,
    though no smaller than that.
    """
    too_large = UserError(f'{path}: over the limit of {MAX_PIXELS:,} pixels. Save it at a smaller size.')
    try:
        # Given a name, Pillow would map a grey TIFF into memory, and scramble one that is rotated.
        file = Path(path).open('rb') if isinstance(path, str | Path) else path  # noqa: SIM115
        with file, Image.open(file, formats=FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise too_large
            if min_edge:
                image.draft('RGB', (min_edge, min_edge))
            image.load()
            ImageOps.exif_transpose(image, in_place=True)
    except Image.DecompressionBombError as error:
        raise too_large from error
    except Image.UnidentifiedImageError as error:
        raise UserError(f'{path}: not an image in any of the formats {", ".join(FORMATS)}') from error
    except (OSError, SyntaxError, ValueError) as error:
        raise UserError(f'{path}: {getattr(error, "strerror", None) or error}') from error
    colours = _in_colour(image)
    if min_edge and min(colours.size) >= HUGE_EDGE:
        colours = colours.reduce(max(min(colours.size) // max(min_edge, HUGE_EDGE // 4), 1))
    return np.array(colours)


def reading_pool() -> ThreadPoolExecutor:
    """Return threads for reading images. Each holds a decoded one, so there are never many."""
    return ThreadPoolExecutor(min(os.cpu_count() or 1, 8))


def _in_colour(image: Image.Image) -> Image.Image:
    if image.mode.startswith('I'):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.mode == 'F':
        # TIFF gives floating-point samples no range. From 0 to 1 is the usual one.
        values = np.nan_to_num(np.asarray(image))
        image = Image.fromarray(
            (values * (255 if values.max() <= 1 else 1)).clip(0, 255).round().astype(np.uint8)
        )
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new('RGBA', image.size, 'white'), image.convert('RGBA'))
    return image if image.mode == 'RGB' else image.convert('RGB')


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
