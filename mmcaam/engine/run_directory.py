"""The files at the top of a run's directory."""

import itertools
import json
from pathlib import Path

from torch import nn

from mmcaam.compat.checkpoint_hook import POINTER
from mmcaam.structures.model_file import ModelFile
from mmcaam.utils.files import write_text_atomically

from .stage.data import StageData

MODEL_FILE = 'model.pth'
METRICS_FILE = 'metrics.json'
FINDINGS_FILE = 'findings.pth'
ALPHA_PLOT = 'alpha.png'
PARTITION_SHEET = 'partition.png'
MATRIX_FILE, MATRIX_PLOT = 'incremental.json', 'incremental.png'


def write_metrics(directory: Path, metrics: dict) -> None:
    figures = {key: value for key, value in metrics.items() if isinstance(value, int | float)}
    write_text_atomically(directory / METRICS_FILE, json.dumps(figures, indent=2) + '\n')


def write_model(directory: Path, model: nn.Module, data: StageData, entries: dict) -> None:
    config = data.cfg.model.to_dict()
    if data.cfg.get('data_preprocessor'):
        config.setdefault('data_preprocessor', data.cfg.data_preprocessor.to_dict())
    preprocessor = config.get('data_preprocessor') or {}
    resize: dict = next((step for step in data.test_pipeline if step['type'] == 'ResizeEdge'), {})
    preprocessing = {
        'mean': list(preprocessor.get('mean') or (0, 0, 0)),
        'std': list(preprocessor.get('std') or (1, 1, 1)),
        'size': list(data.plain_train[0]['inputs'].shape[1:]),
        'short_edge': resize.get('scale'),
    }
    weights = {key: value.cpu() for key, value in model.state_dict().items()}
    recipe = data.cfg.to_dict().get('fit_recipe')
    file = ModelFile(config, data.classes, data.seen_counts, preprocessing, weights, recipe=recipe, **entries)
    file.save(directory / MODEL_FILE)


def earlier_results(work_dir: Path, stage_dirs: list[Path]) -> list[Path]:
    """List what an earlier run left that a new one would overwrite, or resume from by mistake."""
    names = (POINTER, MODEL_FILE, METRICS_FILE, ALPHA_PLOT, PARTITION_SHEET, MATRIX_FILE, MATRIX_PLOT)
    patterns = (*names, 'epoch_*.pth', 'iter_*.pth', 'best_*.pth')
    files = [path for pattern in patterns for path in sorted(work_dir.glob(pattern))]
    used = [path for path in stage_dirs if (path / MODEL_FILE).exists() or (path / POINTER).exists()]
    return files + sorted({work_dir / path.relative_to(work_dir).parts[0] for path in used})


def set_aside(work_dir: Path, paths: list[Path]) -> Path:
    """Move an earlier run's results to a new folder, and return it."""
    folder = next(path for n in itertools.count(1) if not (path := work_dir / f'earlier_run_{n}').exists())
    folder.mkdir()
    for path in paths:
        path.rename(folder / path.name)
    return folder
