"""Logistic regression on fixed features, from a handful of rows to hundreds of thousands."""

import math
import warnings

import torch
from torch import Tensor

from .refits import Linear

# Rows × classes × channels up to which a fit runs until it converges.
EXACT_WORK = 2 * 10**8
BATCH_SIZE, EPOCHS, FEWEST_STEPS = 512, 3, 150
# The learning rate times the number of steps.
REACH = 5.0


def logistic_regression(
    features: Tensor, labels: Tensor, weights: Tensor, c: float, with_bias: bool = True
) -> Linear:
    """Minimise Σ weight × cross-entropy + ‖W‖² / 2c, on features that are scaled to unit total variance."""
    mean = with_bias * features.mean(0)
    scale = 1 / features.var(0, correction=0).sum().sqrt().clamp(min=1e-6)
    solve = _converged if features.numel() * (int(labels.max()) + 1) <= EXACT_WORK else _descended
    weight, bias = solve((features - mean).mul_(scale), labels, weights, c, with_bias)
    return Linear(weight * scale, bias - weight @ mean * scale)


def _converged(features: Tensor, labels: Tensor, weights: Tensor, c: float, with_bias: bool) -> Linear:
    from sklearn.exceptions import ConvergenceWarning  # Slow to import, and only needed here.
    from sklearn.linear_model import LogisticRegression

    # A larger scale, with the penalty to match, lets the solver's first steps be of the right size.
    gain, is_binary = 4.0, int(labels.max()) == 1
    # With two classes, scikit-learn has one row: the difference of ours, with twice their squared length.
    model = LogisticRegression(
        C=c / gain**2 * (1 + is_binary), fit_intercept=with_bias, max_iter=300, tol=1e-4
    )
    with warnings.catch_warnings(action='ignore', category=ConvergenceWarning):
        # It also warns when most classes have a single image.
        warnings.simplefilter('ignore', UserWarning)
        model.fit((gain * features).numpy(), labels.numpy(), weights.numpy())
    weight, bias = gain * torch.from_numpy(model.coef_).float(), torch.from_numpy(model.intercept_).float()
    if is_binary:
        weight, bias = torch.cat([-weight, weight]) / 2, torch.cat([-bias, bias]) / 2
    return Linear(weight, bias)


def _descended(features: Tensor, labels: Tensor, weights: Tensor, c: float, with_bias: bool) -> Linear:
    """Take a few passes of minibatches, on features that are whitened in place."""
    (count, width), shares = features.shape, labels.bincount(weights).float() / weights.sum()
    variances, axes = torch.linalg.eigh(features.T @ features / count)
    stretches = (variances.clamp(min=0) + 1 / width).rsqrt()
    whitening, decay = axes * stretches, stretches**2 / (c * count)
    for part in features.split(BATCH_SIZE):
        part.copy_(part @ whitening)
    weight, bias = torch.zeros(len(shares), width), with_bias * shares.log()
    generator, per_epoch = torch.Generator().manual_seed(0), math.ceil(count / BATCH_SIZE)
    epochs = max(EPOCHS, math.ceil(FEWEST_STEPS / per_epoch))
    optimizer = torch.optim.Adam([weight, bias], REACH / (epochs * per_epoch), fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, epochs * per_epoch)
    for _ in range(epochs):
        for rows in torch.randperm(count, generator=generator).tensor_split(per_epoch):
            batch = features[rows]
            # The floor keeps out subnormal numbers, which are many times slower.
            errors = torch.addmm(bias, batch, weight.T).softmax(1).clamp_(min=1e-12)
            errors[torch.arange(len(rows)), labels[rows]] -= 1
            errors *= weights[rows, None] / len(rows)
            weight.grad, bias.grad = torch.addmm(decay * weight, errors.T, batch), with_bias * errors.sum(0)
            optimizer.step()
            schedule.step()
    return Linear(weight @ whitening.T, bias.clone())
