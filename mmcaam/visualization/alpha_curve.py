from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from mmcaam.utils.writer import output_path

SHOT_COLOURS = {'many': '#0072b2', 'medium': '#009e73', 'few': '#d55e00'}


def plot_alpha_curve(
    path: Path,
    alphas: Sequence[float],
    overall: Sequence[float],
    by_shot: Sequence[Mapping[str, float]],
    chosen: float,
) -> None:
    """Plot validation accuracy against α: under the stated prior, and for each shot bucket."""
    figure = Figure(figsize=(6, 4), dpi=120, layout='constrained')
    axes = figure.subplots()
    for bucket in by_shot[0]:
        axes.plot(
            alphas, [row[bucket] for row in by_shot], color=SHOT_COLOURS[bucket], label=f'{bucket}-shot'
        )
    axes.plot(alphas, overall, color='black', linewidth=2.5, label='all, under the stated prior')
    axes.axvline(chosen, color='grey', linestyle=':', label=f'chosen: α = {chosen:g}')
    axes.set(xlabel='α', ylabel='validation accuracy (%)', ylim=(0, None))
    axes.spines[['top', 'right']].set_visible(False)
    axes.legend(frameon=False)
    with output_path(path) as partial:
        figure.savefig(partial, format='png')
