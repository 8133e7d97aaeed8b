"""The interchangeable ways in which ``RefitHook`` rebalances a trained layer, by class or by context."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence

import torch
from mmpretrain.registry import TASK_UTILS
from torch import Tensor
from torch.func import functional_call
from torch.nn import functional

from mmcaam.causal import last_layer, refits
from mmcaam.causal.class_prior import log_shares
from mmcaam.causal.context_groups import cell_numbers
from mmcaam.causal.descent import Descent
from mmcaam.causal.refits import Linear
from mmcaam.datasets.inspection import columns
from mmcaam.datasets.samplers.weighted_sampler import held_out_rows
from mmcaam.utils.errors import UserError, require_count, require_range

from ..memories.images import ImageMemory
from ..stage.context import Stage
from ..stage.data import StageData

AUTO_TAUS = tuple(tenths / 10 for tenths in range(21))
AUTO_CS = (1.0, 0.7, 0.3, 0.1, 0.07, 0.03, 0.01)
AUTO_GAMMAS = (0.0, 1.0, 2.0, 4.0, 6.0, 10.0, 14.0, 20.0)


class Refit(ABC):
    """Gives a layer new weights.

    Attributes:
        strengths: The values to try. With several, validation data chooses; the first should change least.
        strength_name: What the config calls them.
        needs_linear: Whether the layer must be a ``LinearLayer``.
    """

    strengths: Sequence[float] = (1.0,)
    strength_name = 'tau'
    needs_linear = True

    def check(self, data: StageData) -> None:  # noqa: B027
        """Refuse, before training, data that this refit cannot work with."""

    @abstractmethod
    def __call__(self, stage: Stage, layer: Linear, prior: Tensor, strength: float) -> Linear:
        """Return new weights for the trained ``layer``, for classes in the shares ``prior`` (K,)."""


@TASK_UTILS.register_module()
class ClassMeanRefit(Refit):
    """NCM: the nearest class mean of centred, normalised features. It takes no account of the prior."""

    def __call__(self, stage: Stage, layer: Linear, prior: Tensor, strength: float) -> Linear:
        return refits.nearest_class_mean(*stage.learned, len(prior))


class _TrainedRefit(Refit):
    def __init__(
        self, epochs: int = 10, lr: float = 0.1, weight_decay: float = 5e-4, batch_size: int = 128
    ) -> None:
        self.descent = Descent(epochs, lr, weight_decay, batch_size).checked(self)


@TASK_UTILS.register_module()
class RetrainRefit(_TrainedRefit):
    """cRT: a new classifier, trained on classes that are drawn as the prior says."""

    def __call__(self, stage: Stage, layer: Linear, prior: Tensor, strength: float) -> Linear:
        return refits.retrained(*stage.learned, prior, self.descent, stage.generator())


@TASK_UTILS.register_module()
class WeightScalingRefit(_TrainedRefit):
    """LWS: one factor for each class, trained on classes that are drawn as the prior says."""

    def __call__(self, stage: Stage, layer: Linear, prior: Tensor, strength: float) -> Linear:
        return refits.rescaled(layer, *stage.learned, prior, self.descent, stage.generator())


class _TauRefit(Refit):
    def __init__(self, tau: float | str = 'auto') -> None:
        if tau != 'auto':
            require_range(f"tau of {type(self).__name__}, unless 'auto',", tau, 0, math.inf)
        self.strengths = AUTO_TAUS if tau == 'auto' else (float(tau),)


@TASK_UTILS.register_module()
class TauNormRefit(_TauRefit):
    """τ-norm: shortens the long weights of frequent classes. ``tau='auto'`` tries 0 to 2."""

    def __call__(self, stage: Stage, layer: Linear, prior: Tensor, strength: float) -> Linear:
        return refits.tau_normalized(layer, strength)


@TASK_UTILS.register_module()
class LogitAdjustmentRefit(_TauRefit):
    """Adds τ log(prior / training share) to each logit (Menon et al., 2021). ``tau='auto'`` tries 0 to 2."""

    needs_linear = False

    def __call__(self, stage: Stage, layer: Linear, prior: Tensor, strength: float) -> Linear:
        shift = prior.clamp(min=1e-12).log() - log_shares(
            torch.tensor(stage.data.class_counts, device=prior.device)
        )
        return Linear(layer.weight, layer.bias + strength * shift)


@TASK_UTILS.register_module()
class OffsetRefit(Refit):
    """Adds to each class's logit what suits the training set best, when classes weigh as the prior says.

    Unlike logit adjustment, it also corrects a bias that the classes' sizes do not explain.
    """

    needs_linear = False

    def check(self, data: StageData) -> None:
        keeps_images = isinstance(data.memory, ImageMemory) and data.memory.rows_per_class(len(data.classes))
        if data.num_old_classes and not keeps_images:
            raise UserError(
                'OffsetRefit needs an exemplar of every class. '
                "Set memory = dict(type='ImageMemory', per_class=20), or another budget."
            )

    def __call__(self, stage: Stage, layer: Linear, prior: Tensor, strength: float) -> Linear:
        features, labels = stage.learned
        logits = functional_call(stage.model.head.layer, layer._asdict(), features).float()
        return Linear(layer.weight, layer.bias + last_layer.fit_offsets(logits, labels, prior.float()))


@TASK_UTILS.register_module()
class GroupBalancedRefit(Refit):
    """DFR (Kirichenko et al., 2023): a new classifier on the validation set, balanced by its context labels.

    It takes no account of the prior.

    Args:
        c: The inverse of the L1 penalty's strength. ``'auto'`` chooses it on half of the validation set.
        repeats: The number of balanced subsets whose classifiers are averaged.
    """

    def __init__(self, c: float | str = 'auto', repeats: int = 10) -> None:
        if c != 'auto':
            require_range("c of GroupBalancedRefit, unless 'auto',", c, 1e-9, math.inf)
        require_count('repeats of GroupBalancedRefit', repeats)
        self.c = c
        self.repeats = repeats

    def check(self, data: StageData) -> None:
        if not data.validates:
            raise UserError('GroupBalancedRefit fits on validation data. Add a val_dataloader, and validate.')
        labels, contexts = columns(data.validation, 'gt_label', 'context')
        if None in contexts:
            raise UserError(
                "GroupBalancedRefit needs each validation sample's `context`. DoubtRefit does not."
            )
        counts = Counter(labels)
        if scarce := [name for label, name in enumerate(data.classes) if counts[label] < 2]:
            raise UserError(
                f"GroupBalancedRefit needs two validation images of each class, and '{scarce[0]}' has fewer. "
                'Add some.'
            )

    def __call__(self, stage: Stage, layer: Linear, prior: Tensor, strength: float) -> Linear:
        validation, generator = stage.validation(prior.tolist()), stage.generator()
        features, labels = validation.features.cpu(), validation.labels
        groups = cell_numbers(*columns(stage.data.validation, 'gt_label', 'context'))
        if (c := self.c) == 'auto':
            c = last_layer.best_sparsity(features, labels, groups, AUTO_CS, generator)
            stage.logger.info(f'Validation chooses c = {c:g} for GroupBalancedRefit.')
        return last_layer.group_balanced(features, labels, groups, float(c), self.repeats, generator)


@TASK_UTILS.register_module()
class DoubtRefit(Refit):
    """AFR (Qiu et al., 2023): tunes the classifier on held-out training images, most on those that it doubts.

    It needs no context labels, and takes no account of the prior except in choosing γ.

    Args:
        gamma: An image weighs exp(−γ × its true class's probability). ``'auto'`` tries 0 to 20.
        pull: The weight of the squared distance from the trained classifier.
    """

    strength_name = 'gamma'

    def __init__(self, gamma: float | str = 'auto', pull: float = 0.1) -> None:
        if gamma != 'auto':
            require_range("gamma of DoubtRefit, unless 'auto',", gamma, 0, math.inf)
        require_range('pull of DoubtRefit', pull, 0, math.inf)
        self.strengths = AUTO_GAMMAS if gamma == 'auto' else (float(gamma),)
        self.pull = pull

    def check(self, data: StageData) -> None:
        if not len(_held_out(data)):
            raise UserError(
                'DoubtRefit needs images that training leaves out, and there are none.\n'
                "Set train_dataloader.sampler = dict(type='WeightedSampler', held_out=0.2), or more."
            )

    def __call__(self, stage: Stage, layer: Linear, prior: Tensor, strength: float) -> Linear:
        rows = _held_out(stage.data)
        features, labels = (part[rows] for part in stage.learned)
        weights = last_layer.doubt_weights(functional.linear(features, *layer), labels, strength)
        return last_layer.reweighted(layer, features, labels, weights, self.pull)


def _held_out(data: StageData) -> Tensor:
    labels = data.train_labels
    return torch.from_numpy(held_out_rows(labels, data.cfg.train_dataloader.sampler.get('held_out', 0)))
