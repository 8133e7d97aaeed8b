"""Upstream's loggers start an experiment for each runner, and find a missing package with a traceback."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.visualization import TensorboardVisBackend

from mmcaam.utils.errors import UserError

TENSORBOARD_FOLDER = 'tensorboard'
PACKAGES = {
    f'{name}VisBackend': name.lower()
    for name in ('Aim', 'ClearML', 'DVCLive', 'MLflow', 'Neptune', 'Tensorboard', 'Wandb')
}


class StageTensorboard(TensorboardVisBackend):
    """Puts a ``prefix`` before every tag, so that a run's stages can share a folder."""

    def __init__(self, save_dir: str, prefix: str) -> None:
        super().__init__(save_dir)
        self.prefix = prefix

    def add_config(self, config: Config, **kwargs: Any) -> None:
        self.experiment.add_text(f'{self.prefix}config', config.pretty_text)

    def add_image(self, name: str, *args: Any, **kwargs: Any) -> None:
        super().add_image(self.prefix + name, *args, **kwargs)

    def add_scalar(self, name: str, *args: Any, **kwargs: Any) -> None:
        super().add_scalar(self.prefix + name, *args, **kwargs)


def require_packages(visualizer: Any) -> None:
    for backend in _backends(visualizer):
        if (package := PACKAGES.get(_name(backend))) and not find_spec(package):
            raise UserError(
                f'visualizer.vis_backends has {_name(backend)}, whose package is missing.\n'
                f'Run `pip install {package}`, or remove that backend.'
            )


def share_tensorboard(visualizer: Any, run_dir: Path, stage_dir: Path) -> None:
    """Send a stage's events to its run's folder, under the name of its own."""
    own = stage_dir.relative_to(run_dir).parts if stage_dir.is_relative_to(run_dir) else [stage_dir.name]
    prefix = ''.join(f'{part}/' for part in own)
    for backend in _backends(visualizer):
        if _name(backend) == TensorboardVisBackend.__name__:
            backend.setdefault('save_dir', str(run_dir / TENSORBOARD_FOLDER))
            backend.setdefault('name', _name(backend))
            backend.update(type=StageTensorboard, prefix=prefix)


def _backends(visualizer: Any) -> list[dict]:
    backends = (visualizer.get('vis_backends') if isinstance(visualizer, dict) else None) or []
    listed = backends if isinstance(backends, list | tuple) else [backends]
    return [backend for backend in listed if isinstance(backend, dict)]


def _name(backend: dict) -> str:
    return getattr(backend.get('type'), '__name__', str(backend.get('type'))).rpartition('.')[2]
