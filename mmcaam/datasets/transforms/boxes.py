"""Objects' boxes, from Pascal VOC files to the pixels that a model sees."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from mmcv.transforms import BaseTransform
from mmpretrain.registry import TRANSFORMS

from mmcaam.utils.errors import UserError


def read_relative_boxes(file: Path) -> np.ndarray:
    """Return (n, 4) as left, top, right and bottom, in shares of the size that the file states."""
    try:
        root = ElementTree.parse(file)
        size = [float(root.findtext(f'size/{side}', '')) for side in ('width', 'height')]
        boxes = [
            [float(box.findtext(edge, '')) for edge in ('xmin', 'ymin', 'xmax', 'ymax')]
            for box in root.iterfind('object/bndbox')
        ]
    except (ElementTree.ParseError, ValueError) as error:
        raise UserError(
            f'{file} is not a Pascal VOC file with a size and boxes ({error}). Replace it.'
        ) from error
    if not boxes or min(size) <= 0:
        raise UserError(f'{file} has no box, or no size. Replace it.')
    return (np.array(boxes) / np.tile(size, 2)).astype(np.float32)


@TRANSFORMS.register_module()
class ScaleBoxes(BaseTransform):
    """Turns ``relative_boxes`` into ``gt_bboxes`` in pixels. Put it between resizing and ``CenterCrop``.

    Samples without boxes pass unchanged.
    """

    def transform(self, results: dict) -> dict:
        if 'relative_boxes' not in results:
            return results
        height, width = results['img'].shape[:2]
        size = np.array([width, height, width, height], np.float32)
        return results | {'gt_bboxes': results['relative_boxes'] * size}
