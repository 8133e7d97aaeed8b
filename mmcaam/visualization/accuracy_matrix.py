import itertools
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from mmcaam.evaluation.incremental_accuracy import StepAccuracy
from mmcaam.utils.writer import output_path

# Beyond this many steps, the cells are too small for their numbers.
MAX_LABELLED = 16


def plot_accuracy_matrix(path: Path, history: Sequence[StepAccuracy], group_sizes: Sequence[int]) -> None:
    """Plot the accuracy on all classes so far by step, beside that of each group of classes."""
    steps, seen = range(len(history)), list(itertools.accumulate(group_sizes))
    matrix = np.full((len(history), len(history)), np.nan)
    for step, accuracy in enumerate(history):
        matrix[step, : step + 1] = np.array(accuracy.by_group, dtype=float)

    figure = Figure(figsize=(10, 4.2), dpi=120, layout='constrained')
    curve, grid = figure.subplots(1, 2)
    curve.plot(seen, [accuracy.overall for accuracy in history], color='#0072b2', marker='o')
    curve.set(xlabel='classes so far', ylabel='accuracy on them (%)', ylim=(0, 100))
    image = grid.imshow(matrix, cmap='Blues', vmin=0, vmax=100, aspect='auto')
    grid.set(xlabel='classes that came in step', ylabel='after step')
    figure.colorbar(image, label='accuracy (%)')
    if len(history) <= MAX_LABELLED:
        curve.set(xticks=seen)
        grid.set(xticks=steps, yticks=steps)
        for step, group in np.argwhere(~np.isnan(matrix)):
            value = matrix[step, group]
            grid.text(group, step, f'{value:.0f}', ha='center', va='center', color='w' if value > 60 else 'k')
    for axes in (curve, grid):
        axes.spines[['top', 'right']].set_visible(False)
    with output_path(path) as partial:
        figure.savefig(partial, format='png')
