from typing import Any

import torch
from mmengine.runner import Runner

from mmcaam.models import CausalClassifier
from mmcaam.models.parts import inherit

from ..stage.context import Stage
from .stage_hook import StageHook


class ModelStateHook(StageHook):
    """Gives a ``CausalClassifier`` what only its stage knows: class sizes, teacher and progress."""

    priority = 'HIGH'

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        """A ``FocusedPooling``'s effect holds only for the weights that it was measured on."""
        checkpoint.get('state_dict', checkpoint).pop('neck.effect', None)

    def start(self, stage: Stage) -> None:
        model: CausalClassifier = stage.model
        model.class_counts.copy_(torch.tensor(stage.data.class_counts))
        if stage.teacher is not None:
            model.learn_from(stage.teacher)
            if stage.iteration == 0:
                inherit(model, stage.teacher)

    def before_iteration(self, stage: Stage, batch: dict[str, Any]) -> None:
        stage.model.set_progress(stage.iteration / stage.runner.max_iters)
