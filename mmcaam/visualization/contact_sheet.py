from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from mmcaam.utils.writer import output_path

TILE, GAP, CAPTION = 64, 2, 18


def draw_contact_sheet(path: Path, rows: Mapping[str, Sequence[np.ndarray]]) -> None:
    """Draw a row of RGB images (H, W, 3) under each caption."""
    width = max(4, *map(len, rows.values())) * (TILE + GAP) + GAP
    sheet = Image.new('RGB', (width, len(rows) * (CAPTION + TILE + GAP)), 'white')
    for row, (caption, images) in enumerate(rows.items()):
        top = row * (CAPTION + TILE + GAP)
        ImageDraw.Draw(sheet).text((GAP, top + GAP), caption, 'black', font_size=12)
        for column, image in enumerate(images):
            tile = ImageOps.fit(Image.fromarray(image), (TILE, TILE))
            sheet.paste(tile, (GAP + column * (TILE + GAP), top + CAPTION))
    with output_path(path) as partial:
        sheet.save(partial, 'PNG', compress_level=1)
