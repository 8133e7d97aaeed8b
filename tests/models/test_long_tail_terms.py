"""Each long-tail baseline against its paper's formula."""

import pytest
import torch
from torch.nn.functional import cross_entropy
from torch.testing import assert_close

from mmcaam import models
from mmcaam.structures import NO_SPLIT, Batch, Features

COUNTS = torch.tensor([900.0, 80.0, 3.0, 1.0])
LABELS = torch.tensor([0, 0, 1, 2, 3, 0])


def make_iteration(head=None, counts=COUNTS, splits=(NO_SPLIT,) * 6, mixing=None, progress=0.0):
    head, vectors = head or models.PlainHead(6, 4), torch.randn(6, 6, requires_grad=True)
    features, batch = Features(*[vectors] * 3), Batch(LABELS, torch.arange(6), torch.tensor(splits), mixing)
    return models.Iteration(
        vectors,
        batch,
        features,
        head.training_logits(features, batch),
        head,
        counts,
        progress=torch.tensor(progress),
    )


def risks(logits):
    return cross_entropy(logits, LABELS, reduction='none')


def weighted_mean(values, beta):
    weights = torch.tensor([(1 - beta) / (1 - beta ** COUNTS[label].item()) for label in LABELS])
    return (weights * values).sum() / weights.sum()


def test_class_balanced():
    iteration = make_iteration()
    assert_close(
        models.ClassBalancedTerm(0.999)(iteration), weighted_mean(risks(iteration.logits['causal']), 0.999)
    )


@pytest.mark.parametrize(('share', 'beta'), [(0.79, 0.0), (0.8, 0.9999)])
def test_ldam_has_margins_throughout_and_weights_late(share, beta):
    iteration = make_iteration(progress=share)
    logits = iteration.logits['causal'].clone()
    for row, label in enumerate(LABELS):
        logits[row, label] -= 15 / COUNTS[label] ** 0.25
    assert_close(models.LDAMTerm()(iteration), weighted_mean(risks(logits), beta))


def test_balanced_softmax():
    iteration = make_iteration()
    terms = COUNTS * iteration.logits['causal'].exp()
    assert_close(
        models.BalancedSoftmaxTerm()(iteration), -(terms[range(6), LABELS] / terms.sum(1)).log().mean()
    )


def test_equalization_spares_rare_classes_at_the_given_rate():
    iteration = make_iteration()
    terms = iteration.logits['causal'].exp()
    kept = [[k < 2 or k == label for k in range(4)] for label in LABELS]
    plain = -(terms[range(6), LABELS] / (terms * torch.tensor(kept)).sum(1)).log().mean()
    assert_close(models.EqualizationTerm(ignore_prob=1)(iteration), plain)

    losses = [models.EqualizationTerm(ignore_prob=0.7)(iteration) for _ in range(200)]
    gradients = torch.stack([torch.autograd.grad(loss, iteration.logits['causal'])[0] for loss in losses])
    assert (gradients[:, :3, 2:] == 0).float().mean() == pytest.approx(0.7, abs=0.05)


def test_upstreams_focal_loss_sums_over_classes():
    iteration = make_iteration()
    chances = iteration.logits['causal'].sigmoid()
    right = torch.where(iteration.targets == 1, chances, 1 - chances)
    term = models.UpstreamTerm(dict(type='FocalLoss', gamma=2.0, alpha=0.5, loss_weight=2.0))
    assert_close(term(iteration), -((1 - right) ** 2 * right.log()).sum(1).mean())


def test_bbn_pairs_the_branches():
    iteration = make_iteration(splits=[0, NO_SPLIT] * 3, progress=0.5)
    x = iteration.features.causal
    logits = iteration.head.layer(2 * torch.cat([0.75 * x[1::2, :3], 0.25 * x[0::2, 3:]], 1))
    plain = 0.75 * cross_entropy(logits, LABELS[1::2]) + 0.25 * cross_entropy(logits, LABELS[0::2])
    assert_close(models.BilateralTerm()(iteration), plain)


def test_oltr_embedding_and_centroid_loss():
    head = models.MemoryHead(6, 4)
    torch.nn.init.normal_(head.centroids, std=0.3)
    iteration = make_iteration(head)
    pulls, others = [], []
    for x, label, logits in zip(iteration.features.causal, LABELS, iteration.logits['causal'], strict=True):
        distances = torch.stack([(x - centroid).norm() for centroid in head.centroids])
        memory = head.hallucinator(x).softmax(0) @ head.centroids
        meta = 10 / distances.min() * (x + head.selector(x).tanh() * memory)
        cosines = torch.cosine_similarity(head.layer.weight, meta[None])
        assert_close(logits, 16 * cosines * meta.norm() / (1 + meta.norm()), atol=1e-4, rtol=1e-4)
        pulls.append(distances[label] ** 2 / 2)
        others.append((distances.square().sum() - distances[label] ** 2) / 4)
    plain = sum(pulls) / 6 + 0.01 * (50 - sum(others) / 6)
    assert_close(models.CentroidTerm(margin=50, loss_weight=1)(iteration), plain)


def test_modulated_attention_starts_as_pooling_and_then_adds_context():
    neck, maps = models.ModulatedAttention(4, map_size=2), torch.randn(1, 4, 2, 2)
    assert_close(neck((maps,))[0], maps.mean((2, 3)))

    torch.nn.init.normal_(neck.output.weight)
    places = maps[0].flatten(1).T
    query, key, value = neck.query_key_value(places).chunk(3, 1)
    added = neck.place_scores(places.flatten()).softmax(0)[:, None] * neck.output(
        (query @ key.T).softmax(1) @ value
    )
    assert_close(neck((maps,))[0][0], (places + added).mean(0))


@pytest.mark.parametrize('kind', ['Mixup', 'CutMix'])
def test_mixing_stays_within_splits_and_mixes_the_labels_alike(kind):
    preprocessor = models.BatchPreprocessor(batch_augments=dict(augments=[dict(type=kind, alpha=20.0)]))
    levels, splits = torch.arange(6.0) ** 2, torch.arange(6) % 2
    images = levels[:, None, None, None].repeat(1, 3, 16, 16)
    result = preprocessor(dict(inputs=images.byte(), labels=LABELS, indices=splits, splits=splits), True)

    mixing = result['data_samples'].mixing
    assert_close(result['inputs'].mean((1, 2, 3)), mixing @ levels)
    assert mixing.trace() < 6
    assert not mixing[splits[:, None] != splits].any()
    iteration = make_iteration(mixing=mixing)
    by_label = torch.stack(
        [cross_entropy(iteration.logits['causal'], label.repeat(6), reduction='none') for label in LABELS], 1
    )
    assert_close(models.CrossEntropyTerm()(iteration), (mixing * by_label).sum(1).mean())


@pytest.mark.parametrize('name', ['ClassBalancedTerm', 'LDAMTerm', 'BalancedSoftmaxTerm', 'EqualizationTerm'])
def test_an_empty_class_and_half_precision_stay_finite(name):
    head = models.PlainHead(6, 5)
    with torch.autocast('cpu', torch.float16):
        loss = getattr(models, name)()(make_iteration(head, torch.tensor([900.0, 80, 3, 1, 0]), progress=1.0))
    assert all(value.isfinite().all() for value in (loss, *torch.autograd.grad(loss, head.parameters())))
