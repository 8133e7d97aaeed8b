"""The TDE head against the paper's formula, written one number at a time."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from mmpretrain.registry import MODELS
from mmpretrain.structures import DataSample
from torch.nn.functional import cross_entropy
from torch.testing import assert_close

from mmcaam.models import InvariantTDEHead, TDEHead
from mmcaam.structures import Batch, Features
from mmcaam.utils.errors import UserError


def trained_head(batches, classes=4, **settings):
    head = TDEHead(batches[0].shape[1], classes, **settings)
    for features in batches:
        head.training_logits(Features(features, features, features), None)
    return head.eval()


def plain_tde(x, weight, batches, groups, gamma, alpha, squash=False, tau=16, mu=0.9):
    moving = 0
    for batch in batches:
        moving = mu * moving + batch.mean(0)
    logits = []
    for w in weight:
        total = 0
        for xk, wk, dk in zip(x.chunk(groups), w.chunk(groups), moving.chunk(groups), strict=True):
            unit = dk / dk.norm()
            effect = wk @ xk / ((wk.norm() + gamma) * xk.norm())
            placebo = torch.cosine_similarity(xk, unit, 0) * (wk @ unit) / (wk.norm() + gamma)
            total = total + (effect - alpha * placebo) * (xk.norm() / (1 + xk.norm()) if squash else 1)
        logits.append(tau / groups * total)
    return torch.stack(logits)


@given(st.sampled_from([1, 2, 3]), st.sampled_from([0, 1 / 32]), st.floats(0, 4), st.booleans())
def test_inference_is_the_formula(groups, gamma, alpha, squash):
    batches, features = torch.rand(3, 5, 12), torch.randn(2, 12)
    layer = dict(type='NormalizedLayer', groups=groups, gamma=gamma, squash=squash)
    head = trained_head(batches, layer=layer, alpha=alpha)
    plain = [plain_tde(x, head.layer.weight, batches, groups, gamma, alpha, squash) for x in features]
    assert_close(head((features,)), torch.stack(plain), atol=1e-4, rtol=1e-4)


def test_training_ignores_alpha_and_has_the_formulas_gradients():
    head, features = TDEHead(8, 4, alpha=3), torch.randn(5, 8, requires_grad=True)
    ours = head.training_logits(Features(features, features, features), None)['causal']
    plain = torch.stack([plain_tde(x, head.layer.weight, [features], 2, 1 / 32, alpha=0) for x in features])
    assert_close(ours, plain)
    losses = (cross_entropy(logits, torch.arange(5) % 4) for logits in (ours, plain))
    assert_close(*(torch.autograd.grad(loss, [features, head.layer.weight]) for loss in losses))
    assert not head.direction.moving_sum.requires_grad


def test_a_linear_layer_loses_the_projection_too():
    head = trained_head([torch.tensor([[2.0, 0.0]])], layer=dict(type='LinearLayer'), alpha=0.5)
    assert_close(head((torch.tensor([[4.0, 3.0]]),)), head.layer(torch.tensor([[2.0, 3.0]])))


def test_it_trains_and_predicts_in_upstreams_classifier():
    head = dict(
        type='TDEHead',
        in_channels=160,
        num_classes=3,
        loss=dict(type='LabelSmoothLoss', label_smooth_val=0.1),
    )
    backbone = dict(type='ResNet', depth=18, stem_channels=20, base_channels=20)
    model = MODELS.build(
        dict(type='ImageClassifier', backbone=backbone, neck=dict(type='GlobalAveragePooling'), head=head)
    )
    images, samples = torch.randn(3, 3, 32, 32), [DataSample().set_gt_label(label) for label in range(3)]
    features = model.extract_feat(images)[-1]

    loss = model(images, samples, mode='loss')['loss']

    assert_close(loss, cross_entropy(model.head.layer(features), torch.arange(3), label_smoothing=0.1))
    assert_close(model.head.direction.moving_sum, features.mean(0))
    model.head.eval()
    scores = torch.stack([sample.pred_score for sample in model(images, mode='predict')])
    plain = [plain_tde(x, model.head.layer.weight, [features], 2, 1 / 32, 1.5) for x in features]
    assert_close(scores, torch.stack(plain).softmax(1))


@pytest.mark.parametrize('dtype', [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize('layer', [dict(groups=2, gamma=1 / 32), dict(), dict(squash=True)])
def test_zero_features_and_half_precision_stay_finite(dtype, layer):
    head = TDEHead(8, 4, layer=dict(type='NormalizedLayer', **layer))
    features = torch.rand(4, 8)
    features[0], features[1], features[2], features[:, 4:] = 0, 6e4, 1e-7, 0
    features = features.to(dtype).requires_grad_()
    with torch.autocast('cpu', dtype, enabled=dtype != torch.float32):
        logits = head.training_logits(Features(features, features, features), None)['causal']
        cross_entropy(logits, torch.arange(4)).backward()
        results = [logits, features.grad, head.layer.weight.grad, head.eval()((features,))]
    results.append(head.to(dtype)((features,)))
    assert all(result.isfinite().all() for result in results)


def test_a_step_that_overflows_does_not_spoil_the_direction():
    head = trained_head([torch.ones(2, 8), torch.full((2, 8), torch.inf), torch.ones(2, 8)])
    assert_close(head.direction.moving_sum, torch.full((8,), 1.81))


def test_a_width_that_the_groups_do_not_divide():
    with pytest.raises(UserError, match=r'(?s)cannot cut 9 features into 2 equal groups.*1, 3, 9'):
        TDEHead(9, 4)


def test_inference_before_any_direction():
    with pytest.raises(UserError, match='no head direction yet'):
        TDEHead(8, 4).eval()((torch.rand(1, 8),))
    assert TDEHead(8, 4, alpha=0).eval()((torch.rand(1, 8),)).shape == (1, 4)


def test_inference_before_alpha_is_chosen():
    with pytest.raises(UserError, match='none has been chosen'):
        trained_head([torch.rand(2, 8)], alpha='auto')((torch.rand(1, 8),))


def test_the_invariant_head_scores_the_effect_with_its_splits_mean():
    batches, features = torch.rand(3, 5, 12), torch.randn(2, 12)
    head = InvariantTDEHead(12, 4, num_splits=2, alpha=0.7)
    for layer in head.split_layers:
        torch.nn.init.normal_(layer.weight)
    rows = torch.zeros(5, dtype=torch.long)
    for batch in batches:
        logits = head.training_logits(Features(batch, batch, batch), Batch(rows, rows, rows + 1))
        assert_close(logits['causal'], head.split_layers[1](batch))
    weight = (head.split_layers[0].weight + head.split_layers[1].weight) / 2
    plain = [plain_tde(x, weight, batches, 2, 1 / 32, 0.7) for x in features]
    assert_close(head.eval()((features,)), torch.stack(plain), atol=1e-4, rtol=1e-4)
