"""Sample weights, and the last layers that are fitted with them."""

import numpy as np
import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

from mmcaam import engine
from mmcaam.causal import decorrelation, last_layer
from mmcaam.causal.refits import Linear


def correlation(features, weights):
    covariance = torch.from_numpy(np.cov(features.T, aweights=weights))
    return covariance / (covariance.diagonal()[:, None] * covariance.diagonal()).sqrt()


def shortcut_data(count, agreement):
    """Feature 0 is the class, with noise. Feature 1 is the context, without."""
    labels = torch.arange(count) % 2
    contexts = torch.where(torch.rand(count) < agreement, labels, 1 - labels)
    features = torch.stack([labels + 0.3 * torch.randn(count), 5 + contexts + 0.01 * torch.randn(count)], 1)
    return features, labels, contexts


def test_crlr_compares_the_treated_with_the_rest():
    on, shares = (torch.rand(30, 4) > 0.5).float(), torch.rand(30).softmax(0)
    plain = [
        on.T @ (shares * column) / (shares @ column)
        - on.T @ (shares * (1 - column)) / (shares @ (1 - column))
        for column in on.T
    ]
    assert_close(decorrelation.treatment_effects(on, shares), torch.stack(plain))


@pytest.mark.parametrize('weighting', [engine.CRLRWeighting(), engine.DWRWeighting()])
def test_stable_weights_part_the_class_from_its_context(weighting):
    features, labels, contexts = shortcut_data(400, 0.9)
    weights = weighting(torch.cat([features, torch.zeros(400, 1)], 1), None, labels, 0)
    assert weights.mean() == pytest.approx(1, abs=1e-4)
    assert weights[labels != contexts].mean() > 3 * weights[labels == contexts].mean()
    assert correlation(features, weights)[0, 1] < correlation(features, torch.ones(400))[0, 1] / 2


def test_dvd_clusters_features_whose_correlation_is_stable():
    environments, (a, b) = torch.arange(600) % 2, torch.randn(2, 600)
    b = b + a * (2 * environments - 1)
    features = torch.stack([a, b, a, b], 1) + 0.1 * torch.randn(600, 4)
    clusters = decorrelation.cluster_features(features, environments, 2, seed=0)
    assert clusters[0] == clusters[2] != clusters[1] == clusters[3]


def test_dvd_leaves_the_correlation_inside_a_cluster(monkeypatch):
    a, b = torch.randn(2, 600)
    features = torch.stack([a, a + b / 2, b, b + a / 2], 1) + 0.7 * torch.randn(600, 4)
    monkeypatch.setattr(decorrelation, 'cluster_features', lambda *_: torch.tensor([0, 0, 1, 1]))
    dvd, dwr = (
        correlation(features, kind(evenness=0.01)(features, None, None, 0))
        for kind in (engine.DVDWeighting, engine.DWRWeighting)
    )
    assert dvd[1, 3].abs() < 0.15
    assert dvd[0, 1] > 0.4 > 0.25 > dwr[0, 1]


def test_jtt_weighs_the_errors_up():
    weights = engine.ErrorWeighting(5)(None, torch.eye(3), torch.tensor([0, 2, 2]), 0)
    assert weights.tolist() == [1, 5, 1]


def accuracy_against_the_bias(layer):
    features, labels, _ = shortcut_data(1000, 0)
    return (functional.linear(features, *layer).argmax(1) == labels).float().mean()


def test_dfr_ignores_the_context_because_its_groups_are_balanced():
    features, labels, contexts = shortcut_data(1000, 0.95)
    groups, generator = 2 * labels + contexts, torch.Generator()
    assert (
        accuracy_against_the_bias(last_layer.group_balanced(features, labels, groups, 1, 5, generator)) > 0.9
    )
    assert (
        accuracy_against_the_bias(last_layer.group_balanced(features, labels, labels, 1, 5, generator)) < 0.85
    )
    assert last_layer.best_sparsity(features, labels, groups, (1e-4, 1.0), generator) == 1


def test_afr_weighs_by_doubt_and_stays_near_the_classifier():
    features, labels, _ = shortcut_data(601, 0.95)
    biased = Linear(torch.tensor([[-1.0, -3.0], [1.0, 3.0]]), torch.tensor([17.0, -17.0]))
    logits = functional.linear(features, *biased)
    weights = last_layer.doubt_weights(logits, labels, 3)
    plain = torch.exp(-3 * logits.softmax(1)[range(601), labels]) / torch.tensor([301, 300])[labels]
    assert_close(weights, plain / plain.sum())

    fitted = [
        part.requires_grad_() for part in last_layer.reweighted(biased, features, labels, weights, 0.002)
    ]
    risks = functional.cross_entropy(functional.linear(features, *fitted), labels, reduction='none')
    distance = sum((new - old).square().sum() for new, old in zip(fitted, biased, strict=True))
    assert all(
        part.abs().max() < 1e-3 for part in torch.autograd.grad(weights @ risks + 0.002 * distance, fitted)
    )
    assert accuracy_against_the_bias(fitted) > 0.8 > 0.1 > accuracy_against_the_bias(biased)
