from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from mmcaam.utils.writer import output_path

RIGHT, WRONG = '#007a58', '#c4320a'


class AttentionRow(NamedTuple):
    """One stream of one model: its maps (N, H, W) from 0 to 1, and the classes that it predicts, if any."""

    name: str
    maps: np.ndarray
    predictions: Sequence[str] = ()


def plot_attention(
    path: Path, images: Sequence[np.ndarray], labels: Sequence[str], rows: Sequence[AttentionRow]
) -> None:
    """Draw RGB images in a row, and under them each row's maps laid over the same images."""
    figure = Figure(figsize=(1.1 * len(images) + 1.6, 1.3 * (len(rows) + 1)), dpi=100, layout='constrained')
    grid = figure.subplots(len(rows) + 1, len(images), squeeze=False)
    # Names are the user's, and a pair of dollar signs would be read as mathematics.
    text = dict(fontsize=9, parse_math=False)
    for column, (image, label) in enumerate(zip(images, labels, strict=True)):
        grid[0, column].imshow(image)
        grid[0, column].set_title(label, **text)
        for axes, row in zip(grid[1:, column], rows, strict=True):
            axes.imshow(image.mean(2), cmap='gray', vmin=0, vmax=255)
            axes.imshow(row.maps[column], cmap='inferno', vmin=0, vmax=1, alpha=0.6)
            if row.predictions:
                predicted = row.predictions[column]
                axes.set_title(predicted, color=RIGHT if predicted == label else WRONG, **text)
    for axes, row in zip(grid[1:, 0], rows, strict=True):
        axes.set_ylabel(row.name, rotation=0, ha='right', va='center', **text)
    for axes in grid.flat:
        axes.set(xticks=[], yticks=[], frame_on=False)
    with output_path(path) as partial:
        figure.savefig(partial, format=path.suffix[1:].lower())
