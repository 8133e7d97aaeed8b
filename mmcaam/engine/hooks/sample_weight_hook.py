import torch
from mmengine.dist import broadcast, is_main_process
from mmpretrain.registry import HOOKS, TASK_UTILS
from torch import Tensor

from mmcaam.datasets import WeightedSampler
from mmcaam.models.utils import plain_logits
from mmcaam.utils.errors import UserError
from mmcaam.utils.seeding import PARTITION

from ..stage.context import Stage
from ..stage.plan import StagePlan
from ..strategies.weightings import Weighting
from .sampler_hook import SamplerHook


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

    def find(self, stage: Stage, renewal: bool) -> Tensor:
        weights = torch.ones(stage.sampler.num_samples)
        model = stage.model if renewal else stage.previous_model()
        if model is None:
            return weights
        features = stage.features(model).causal
        if is_main_process():
            with torch.no_grad():
                logits = plain_logits(model.head, features.to(model.data_preprocessor.device)).cpu()
            seed = stage.seed(PARTITION, stage.epoch)
            weights = self.weighting(features, logits, torch.tensor(stage.data.train_labels), seed)
        broadcast(weights)
        effective = weights.sum().square() / weights.square().sum()
        stage.logger.info(
            f'Sample weights at epoch {stage.epoch}: worth {effective:.0f} of {len(weights)} equal ones'
        )
        return weights

    def apply(self, stage: Stage, values: Tensor) -> None:
        stage.sampler.weights = values
