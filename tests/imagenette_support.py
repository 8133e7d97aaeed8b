"""A small tree in Imagenette's layout, whose photos have the borders of known contexts."""

import io

import cv2
import numpy as np
from PIL import Image

from mmcaam.datasets.readers.imagenette_protocol import CENTRES, CLASSES, CONTEXTS

HEAD_COUNT, OTHER_COUNT = 230, 32


def photo_of(context):
    """Return a PNG file of 16 pixels, with that context's colours at the top, at the bottom and between."""
    top, bottom, sides = np.reshape(CENTRES[context], (3, 3))
    rows = np.float32([*[top] * 3, *[(16 * sides - 3 * (top + bottom)) / 10] * 10, *[bottom] * 3])
    pixels = cv2.cvtColor(np.repeat(rows[:, None], 16, 1), cv2.COLOR_Lab2RGB)
    Image.fromarray((255 * pixels).round().astype(np.uint8)).save(file := io.BytesIO(), 'PNG')
    return file.getvalue()


def write_imagenette(folder):
    photos = {context: photo_of(context) for context in CONTEXTS}
    for wnid, (_, head) in CLASSES.items():
        for name in ('train', 'val'):
            (folder / name / wnid).mkdir(parents=True)
        for number, context in enumerate(CONTEXTS):
            for n in range(HEAD_COUNT if context == head else OTHER_COUNT):
                path = folder / ('train' if n % 3 else 'val') / wnid / f'{wnid}_{number}_{n}.JPEG'
                path.write_bytes(photos[context])
    return folder
