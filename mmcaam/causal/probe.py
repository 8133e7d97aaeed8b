"""A linear classifier on frozen features, fitted against context bias and a long tail."""

import warnings
from dataclasses import dataclass
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn import functional

from .refits import Linear, class_means

# Inverse L2 penalties, on features of unit total variance.
USUAL_C, WEAK_C = 50.0, 2.0
# At strength 1: the γ of the atypical images' weights, and the λ of the context's variance.
ATYPICAL_GAIN, CONTEXT_PENALTY = 2.0, 0.4
# Rarity that was only found is noisy, and in the loss it would cost accuracy on clean data.
FOUND_TRUST = 0.25
FOLDS = 5


class Rows(NamedTuple):
    """What a probe is fitted on.

    Attributes:
        features, contexts: The stream that is scored, and the confounder stream, both (N, C).
        labels: Classes (N,), each of which occurs.
        rarity: How unusual each row's context is for its class, as the logarithm of a weight (N,).
    """

    features: Tensor
    contexts: Tensor
    labels: Tensor
    rarity: Tensor

    def take(self, rows: Tensor) -> Self:
        return type(self)(*(part[rows] for part in self))


@dataclass(frozen=True)
class Probe:
    """A way to fit the classifier.

    Args:
        prior: The class shares (K,) that its logits are adjusted to.
        strength: Scales both measures against context bias. At 0 this is a logistic regression.
        c: The inverse of the L2 penalty's strength.
        trust: The power of a row's weight in the loss.
        with_bias: False leaves the classes' shares to the features' common direction, as TDE needs.
    """

    prior: Tensor
    strength: float = 0.0
    c: float = USUAL_C
    trust: float = FOUND_TRUST
    with_bias: bool = True

    def weights(self, rows: Rows, power: float = 1.0) -> Tensor:
        """Return weights (N,) whose mean in each class is 1."""
        return over_class_mean((power * self.strength * rows.rarity.double()).exp(), rows.labels)

    def fit(self, rows: Rows) -> Linear:
        damping = context_damping(
            rows.contexts, rows.labels, self.weights(rows), CONTEXT_PENALTY * self.strength
        )
        weight, bias = logistic_regression(
            rows.features @ damping, rows.labels, self.weights(rows, self.trust), self.c, self.with_bias
        )
        shares = rows.labels.bincount() / len(rows.labels)
        return Linear(weight @ damping, bias + self.prior.clamp(min=1e-12).log() - shares.log())

    def held_out_logits(self, rows: Rows, folds: Tensor) -> Tensor:
        """Return each row's logits (N, K) from a fit without its fold. Rows of fold −1 get zeros."""
        logits = torch.zeros(len(folds), len(self.prior))
        for fold in folds[folds >= 0].unique():
            held = folds == fold
            logits[held] = functional.linear(rows.features[held], *self.fit(rows.take(~held)))
        return logits


def logistic_regression(
    features: Tensor, labels: Tensor, weights: Tensor, c: float, with_bias: bool = True
) -> Linear:
    """Minimise Σ weight × cross-entropy + ‖W‖² / 2c, on features that are scaled to unit total variance."""
    from sklearn.exceptions import ConvergenceWarning  # Slow to import, and only needed here.
    from sklearn.linear_model import LogisticRegression

    # A larger scale, with the penalty to match, lets the solver's first steps be of the right size.
    mean, gain = with_bias * features.mean(0), 4.0
    scale = gain / features.var(0, correction=0).sum().sqrt().clamp(min=1e-6)
    is_binary = int(labels.max()) == 1
    # With two classes, scikit-learn has one row: the difference of ours, with twice their squared length.
    model = LogisticRegression(
        C=c / gain**2 * (1 + is_binary), fit_intercept=with_bias, max_iter=300, tol=1e-4
    )
    with warnings.catch_warnings(action='ignore', category=ConvergenceWarning):
        # It also warns when most classes have a single image.
        warnings.simplefilter('ignore', UserWarning)
        model.fit(((features - mean) * scale).numpy(), labels.numpy(), weights.numpy())
    weight, bias = torch.from_numpy(model.coef_).float() * scale, torch.from_numpy(model.intercept_).float()
    if is_binary:
        weight, bias = torch.cat([-weight, weight]) / 2, torch.cat([-bias, bias]) / 2
    return Linear(weight, bias - weight @ mean)


def context_damping(contexts: Tensor, labels: Tensor, weights: Tensor, penalty: float) -> Tensor:
    """Return (I + λ Σ / v)^(−1/2), (C, C), for the contexts' (N, C) weighted covariance Σ within classes.

    v is their mean variance. An L2 penalty on features times this matrix also charges the variance that the
    logits would get if the images of a class swapped their contexts.
    """
    changes = (contexts - class_means(contexts, labels, int(labels.max()) + 1)[labels]).double()
    covariance = changes.T @ (changes * weights[:, None]) / len(labels)
    variances, axes = torch.linalg.eigh(covariance / contexts.var(0, correction=0).mean().clamp(min=1e-12))
    return (axes * (1 + penalty * variances.clamp(min=0)).rsqrt() @ axes.T).float()


def over_class_mean(values: Tensor, labels: Tensor) -> Tensor:
    return (values / (labels.bincount(values) / labels.bincount())[labels]).float()


def found_rarity(contexts: Tensor, labels: Tensor) -> Tensor:
    """Return −γ p / its class's mean p, (N,), where p is what a weak reader of contexts gives the class."""
    counts = labels.bincount()
    layer = logistic_regression(contexts, labels, len(labels) / len(counts) / counts[labels], WEAK_C)
    chances = functional.linear(contexts, *layer).softmax(1).gather(1, labels[:, None])[:, 0]
    # The bound keeps every weight above 0 at any strength.
    return -ATYPICAL_GAIN * over_class_mean(chances, labels).clamp(max=4)


def stated_rarity(cells: Tensor) -> Tensor:
    """Return the rarity (N,) that, at strength 1, evens out a class's cells of class and context (N,)."""
    sizes = cells.bincount()[cells]
    return -(sizes / sizes.min()).log().clamp(max=8)


def assign_folds(labels: Tensor, identities: Tensor, generator: torch.Generator) -> Tensor:
    """Deal each class's images out to the folds (N,), copies together.

    A row gets −1 if its fold would take the whole class.
    """
    groups = identities.unique(return_inverse=True)[1]
    owners = torch.zeros(int(groups.max()) + 1, dtype=torch.long).scatter_reduce(0, groups, labels, 'amax')
    order = torch.randperm(len(owners), generator=generator)
    folds = (order[owners[order].argsort(stable=True)].argsort() % FOLDS)[groups]
    cells = labels * FOLDS + folds
    return folds.masked_fill(cells.bincount()[cells] == labels.bincount()[labels], -1)
