"""The terms of the baselines in steps, against their formulas written plainly."""

import math

import pytest
import torch
from torch.nn.functional import cross_entropy, normalize
from torch.testing import assert_close

from mmcaam import models
from mmcaam.models.parts import inherit
from mmcaam.structures import NO_SPLIT, Batch

OLD, ALL = 3, 6
LABELS = torch.tensor([3, 4, 5, 3, 0, 2])
SEEN, COUNTS = torch.tensor([200.0, 30, 4, 90, 12, 5]), torch.tensor([20.0, 20, 4, 90, 12, 5])
BACKBONE = dict(type='CIFARResNet', depth=8)


def classifier(classes, term=None, backbone=BACKBONE, **head):
    model = models.CausalClassifier(
        backbone=backbone,
        neck=dict(type='GlobalAveragePooling'),
        head=dict(type='PlainHead', in_channels=64, num_classes=classes) | head,
        losses=term and dict(term=term),
    )
    model.class_counts.copy_(COUNTS[:classes])
    return model.eval()


def lesson(name, taught=True, **settings):
    model = classifier(ALL, dict(type=name, **settings))
    if taught:
        model.learn_from(classifier(OLD))
    return model, model.losses['term'], torch.randn(6, 3, 8, 8)


def loss_of(model, images, labels=LABELS):
    return model.loss(images, Batch(labels, torch.arange(6), torch.full((6,), NO_SPLIT)))['loss_term']


def slopes(loss, model):
    """The gradient at the classifier's weights, at its bias, and at the first convolution."""
    layer = model.head.layer
    return torch.autograd.grad(
        loss, [layer.weight, layer.bias, model.backbone.stem.conv.weight], retain_graph=True
    )


def test_in_the_first_step_each_classs_gradient_is_scaled_down_to_the_weakest():
    model, _, _ = lesson('GradientReweightingTerm', taught=False)
    summed = 0
    for images in torch.randn(3, 6, 3, 8, 8):
        plain = cross_entropy(model(images) + COUNTS.log(), LABELS)
        weight, bias, stem = slopes(plain, model)
        summed += weight.norm(dim=1)
        factors = summed.min() / summed
        assert_close(loss := loss_of(model, images), plain)
        assert_close(slopes(loss, model), (factors[:, None] * weight, factors * bias, stem))


def test_gradient_reweighting_in_a_later_step():
    model, term, _ = lesson('GradientReweightingTerm')
    previous = classifier(OLD, dict(type='GradientReweightingTerm')).losses['term']
    previous.seen_counts.copy_(SEEN[:OLD])
    previous.accumulated.fill_(1000)
    inherit(term, previous)
    lost, summed = (SEEN - COUNTS)[:OLD], 0
    shares = (lost + 0.001) / (lost + 0.001).sum()
    evenness, own = -(shares * shares.log()).sum() / math.log(OLD), lost / lost.norm()
    for images in torch.randn(3, 6, 3, 8, 8):
        logits, taught = model(images), model.teacher(images).detach()
        classifying = cross_entropy(logits + COUNTS.log(), LABELS)
        targets, mixed = (taught / 2).softmax(1), own * logits[:, :OLD] + (1 - own) * taught
        distilling = evenness * cross_entropy(logits[:, :OLD] / 2, targets)
        distilling += (1 - evenness) * cross_entropy(mixed / 2, targets)
        distilling *= 0.7 * math.sqrt(234 / 107) * 2**2
        first, second = slopes(classifying, model), slopes(distilling, model)
        summed += first[0].norm(dim=1)
        old, new = summed[:OLD], summed[OLD:]
        ratio = new.mean() / old.mean()
        factors = torch.cat(
            [old.min() / old * min(1, ratio), new.min() / new * min(1, ratio * math.exp(-234 / 341))]
        )
        balance = (factors[:, None] * first[0]).norm() / second[0].norm()
        wanted = factors[:, None] * first[0] + balance * second[0], factors * first[1] + balance * second[1]
        assert_close(loss := loss_of(model, images), classifying + distilling)
        assert_close(slopes(loss, model), (*wanted, first[2] + second[2]), atol=1e-5, rtol=1e-3)


def test_gradient_reweighting_stays_finite_where_no_class_has_lost_an_image():
    model, _, images = lesson('GradientReweightingTerm')
    inherit(model, model.teacher)
    assert all(slope.isfinite().all() for slope in slopes(loss_of(model, images), model))


def test_anchors_follow_the_classes_that_are_in_the_batch():
    model, term, images = lesson('PrototypeAnchorTerm')
    assert loss_of(model, images) == 0
    term.means = (means := torch.rand(3, 64)).clone()
    features = model.extract_feat(images)[-1].detach()
    means[0] = 0.9 * means[0] + 0.1 * features[[0, 3]].mean(0)
    means[1] = 0.9 * means[1] + 0.1 * features[1]
    wanted = 0.12 * (model.head.layer.weight[OLD:] - normalize(means)).square().mean()
    assert_close(loss_of(model, images, torch.tensor([3, 4, 1, 3, 0, 2])), wanted)
    assert_close(term.means, means)


def test_without_exemplars_only_the_new_classes_compete():
    model, _, images = lesson('NewClassesTerm')
    assert_close(loss_of(model, images), cross_entropy(model(images), LABELS))
    model.class_counts[:OLD] = 0
    labels = LABELS.clamp(min=OLD)
    assert_close(loss_of(model, images, labels), cross_entropy(model(images)[:, OLD:], labels - OLD))


def test_logit_distillation():
    model, _, images = lesson('LogitDistillationTerm')
    own, taught = (
        normalize(part.softmax(1).sqrt(), p=1) for part in (model(images)[:, :OLD], model.teacher(images))
    )
    assert_close(loss_of(model, images), -(taught * own.log()).sum(1).mean())


def effective_weights(beta):
    weights = (1 - beta) / (1 - beta**COUNTS)
    return weights / weights.sum() * ALL


def test_fosters_two_losses():
    model, _, images = lesson('AlignedLogitsTerm')
    assert_close(loss_of(model, images), cross_entropy(model(images) / effective_weights(0.94), LABELS))
    model, term, images = lesson('CompressionTerm')
    term.learn_from(boosted := classifier(ALL))
    targets = normalize((boosted(images) / 2).softmax(1) * effective_weights(0.97), p=1)
    assert_close(loss_of(model, images), cross_entropy(model(images) / 2, targets))
    assert not list(term.parameters())


def test_a_boosted_model_starts_as_the_old_one_twice():
    old, images = classifier(OLD), torch.randn(2, 3, 8, 8)
    model = classifier(
        ALL, backbone=dict(type='BoostedNetwork', backbone=BACKBONE), type='BoostedHead', in_channels=128
    )
    inherit(model, old)
    assert_close(model.extract_feat(images)[-1], old.extract_feat(images)[-1].repeat(1, 2))
    model.head.layer.weight.data[:, 64:] = 0
    assert_close(model(images)[:, :OLD], old(images))


@pytest.mark.parametrize('training', [True, False])
def test_factors_count_only_at_inference(training):
    head, features = models.ScaledHead(4, 2).train(training), torch.randn(3, 4)
    head.factors.copy_(torch.tensor([2.0, 0.5]))
    assert_close(head((features,)), head.layer(features) * (1 if training else head.factors))
