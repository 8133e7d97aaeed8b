from typing import Any

import torch
from mmengine.dist import broadcast, is_main_process
from mmpretrain.registry import HOOKS, TASK_UTILS
from torch import Tensor

from mmcaam.datasets import WeightedSampler
from mmcaam.models.utils import plain_logits
from mmcaam.utils.errors import UserError
from mmcaam.utils.seeding import PARTITION, derive_seed

from ..strategies.weightings import Weighting
from .sampler_hook import SamplerHook
from .stage_hook import StagePlan


@HOOKS.register_module()
class SampleWeightHook(SamplerHook):
    """Weighs the training samples for the ``WeightedSampler``, from one feature pass.

    The first weights come from the previous stage's model, and are equal if there is none. A renewal uses
    the model in training.

    Args:
        weighting: The config of a ``Weighting``.
        begin, interval: As for ``PartitionHook``.
    """

    checkpoint_key = 'sample_weights'

    def __init__(self, weighting: dict, begin: int | None = None, interval: int | None = None) -> None:
        super().__init__(begin, interval)
        self.weighting: Weighting = TASK_UTILS.build(weighting)

    def check(self, plan: StagePlan) -> None:
        super().check(plan)
        if not isinstance(plan.sampler, WeightedSampler):
            raise UserError("SampleWeightHook needs train_dataloader.sampler = dict(type='WeightedSampler').")
        if plan.previous_model is None and self.begin is None:
            raise UserError(
                'SampleWeightHook has no model to ask. Add a plain one to `stages`, or set begin.'
            )

    def find(self, runner: Any, renewal: bool) -> Tensor:
        weights = torch.ones(runner.train_sampler.num_samples)
        if not renewal and runner.previous_file is None:
            return weights
        model = runner.bare_model if renewal else runner.previous_model()
        features = runner.training_features(model).causal
        if is_main_process():
            with torch.no_grad():
                logits = plain_logits(model.head, features.to(model.data_preprocessor.device)).cpu()
            seed = derive_seed(runner.seed, PARTITION, runner.epoch)
            weights = self.weighting(features, logits, torch.tensor(runner.data.train_labels), seed)
        broadcast(weights)
        effective = weights.sum().square() / weights.square().sum()
        runner.logger.info(
            f'Sample weights at epoch {runner.epoch}: worth {effective:.0f} of {len(weights)} equal ones'
        )
        return weights

    def apply(self, runner: Any, values: Tensor) -> None:
        runner.train_sampler.weights = values
