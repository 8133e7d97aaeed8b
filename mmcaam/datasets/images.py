"""Reading image files as a person sees them."""

import os
import struct
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
import pi_heif
from mmcv.transforms import BaseTransform
from mmpretrain.registry import TRANSFORMS
from PIL import Image, ImageOps
from PIL.ExifTags import Base as Tag

from mmcaam.utils.errors import UserError

from .depth import as_bytes

# Pillow's other formats include EPS, which it decodes by running Ghostscript.
FORMATS = ('JPEG', 'PNG', 'WEBP', 'TIFF', 'BMP', 'GIF', 'PPM', 'AVIF', 'HEIF')
EXTENSIONS = (
    *('jpg', 'jpeg', 'png', 'webp', 'tif', 'tiff', 'bmp', 'gif', 'ppm', 'pgm', 'jfif', 'jpe'),
    *('avif', 'heic', 'heif', 'hif'),
)
# Listed as unreadable, where other files are passed over in silence.
UNSUPPORTED_EXTENSIONS = (
    'jxl',
    'jp2',
    'dcm',
    'dng',
    'cr2',
    'cr3',
    'nef',
    'arw',
    'orf',
    'raf',
    'rw2',
    'pef',
    'srw',
)
pi_heif.register_heif_opener()
# Above the 200 million of the largest phone cameras, and so above Pillow's own limit.
MAX_PIXELS = 250_000_000
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
# From this short edge on, an image is shrunk by a whole factor before anything else copies it.
HUGE_EDGE = 6000
DECODING_ERRORS = (OSError, SyntaxError, ValueError, EOFError, RuntimeError, struct.error, cv2.error)


def read_image(path: str | Path | BinaryIO, min_edge: int | None = None) -> np.ndarray:
    """Return an image as (h, w, 3) RGB bytes: upright, in 8 bits, and on white where transparent.

    The format is told from the content. With ``min_edge``, a JPEG or a huge image may come out smaller,
    though no smaller than that.
    """
    too_large = UserError(f'{path}: over the limit of {MAX_PIXELS:,} pixels. Save it at a smaller size.')
    try:
        # Given a name, Pillow would map a grey TIFF into memory, and scramble one that is rotated.
        file = Path(path).open('rb') if isinstance(path, str | Path) else path  # noqa: SIM115
        with file:
            image = _decoded(file, min_edge)
    except Image.DecompressionBombError as error:
        raise too_large from error
    except Image.UnidentifiedImageError as error:
        raise UserError(f'{path}: not an image in any of the formats {", ".join(FORMATS)}') from error
    except DECODING_ERRORS as error:
        raise UserError(f'{path}: {getattr(error, "strerror", None) or error}') from error
    colours = _in_colour(image)
    if min_edge and min(colours.size) >= HUGE_EDGE:
        colours = colours.reduce(max(min(colours.size) // max(min_edge, HUGE_EDGE // 4), 1))
    return np.array(colours)


def pixels_of(image: Image.Image | np.ndarray) -> np.ndarray:
    """Return an image in memory as :func:`read_image` would. An array is (h, w), or RGB(A) (h, w, c)."""
    if isinstance(image, np.ndarray):
        if not (
            image.size
            and image.dtype.kind in 'buif'
            and image.ndim > 1
            and image.shape[2:] in ((), (1,), (3,), (4,))
        ):
            raise UserError(
                f'An array of {image.dtype} and the shape {image.shape} is no image. '
                'Give numbers as (height, width, 3) in RGB order, or as (height, width).'
            )
        values = image[..., 0] if image.shape[2:] == (1,) else image
        image = Image.fromarray(values if values.dtype.name in ('uint8', 'bool') else as_bytes(values))
    return np.array(_in_colour(ImageOps.exif_transpose(image)))


def reading_pool() -> ThreadPoolExecutor:
    """Return threads for reading images. Each holds a decoded one, so there are never many."""
    return ThreadPoolExecutor(min(os.cpu_count() or 1, 8))


def starts_as_image(path: Path) -> bool:
    try:
        with Image.open(path, formats=FORMATS):
            return True
    except (*DECODING_ERRORS, Image.DecompressionBombError):
        return False


def _decoded(file: BinaryIO, min_edge: int | None) -> Image.Image:
    image: Image.Image
    try:
        image = Image.open(file, formats=FORMATS)
    except Image.UnidentifiedImageError:
        # Pillow has no mode for a TIFF of floats or signed numbers in colour, or of doubles.
        file.seek(0)
        if file.read(4) not in (b'II*\0', b'MM\0*'):
            raise
        file.seek(0)
        tags = Image.Exif()
        tags.load_from_fp(file)
        _check_size(tags.get(Tag.ImageWidth, 0), tags.get(Tag.ImageLength, 0))
        return _in_full_depth(file)
    _check_size(*image.size)
    # Pillow keeps only the high byte of 16-bit colour, where data of fewer bits has little or nothing.
    is_cut = (
        image.mode in ('RGB', 'RGBA')
        and any(';16' in str(tile.args) for tile in image.tile)
        and image.format in ('PNG', 'TIFF')
    )
    if min_edge:
        image.draft('RGB', (min_edge, min_edge))
    image.load()
    if is_cut and np.asarray(image)[..., :3].max() < 64:
        deep = _in_full_depth(file)
        if image.format == 'TIFF':
            # Both libraries turn a TIFF upright as they decode it.
            return deep
        deep.info, image = image.info, deep
    ImageOps.exif_transpose(image, in_place=True)
    return image


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise Image.DecompressionBombError


def _in_full_depth(file: BinaryIO) -> Image.Image:
    file.seek(0)
    samples = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_UNCHANGED)
    if samples is None or samples.shape[2:] not in ((), (3,), (4,)):
        raise Image.UnidentifiedImageError
    if samples.ndim == 2:
        return Image.fromarray(as_bytes(samples))
    # OpenCV gives blue first. Opacity has a range of its own.
    channels = [samples[..., 2::-1], samples[..., 3:]] if samples.shape[2] == 4 else [samples[..., ::-1]]
    return Image.fromarray(np.concatenate(list(map(as_bytes, channels)), 2))


def _in_colour(image: Image.Image) -> Image.Image:
    if image.mode.startswith(('I', 'F')):
        image = Image.fromarray(as_bytes(np.asarray(image)))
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
