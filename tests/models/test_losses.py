"""The head and its loss terms against equations 4 and A17 to A19."""

import pytest
import torch
from torch.nn.functional import cross_entropy
from torch.testing import assert_close

from mmcaam.models import CrossEntropyTerm, InvariantHead, Iteration, SplitRiskTerm, WeightVarianceTerm
from mmcaam.structures import NO_SPLIT, Batch, Features


def make_iteration(splits, distinct=True, width=6, classes=5):
    head = InvariantHead(width, classes, num_splits=3).double()
    for layer in head.split_layers if distinct else ():
        layer.reset_parameters()
    count = len(splits)
    features = Features(
        *(torch.randn(count, width, dtype=torch.double, requires_grad=True) for _ in range(3))
    )
    batch = Batch(torch.randint(classes, (count,)), torch.arange(count), torch.tensor(splits))
    return Iteration(
        torch.empty(0), batch, features, head.training_logits(features, batch), head, torch.ones(classes)
    )


def assert_same_with_gradients(ours, plain, iteration):
    assert_close(ours, plain)
    inputs = [*vars(iteration.features).values(), *iteration.head.parameters()]
    assert_close(*(torch.autograd.grad(loss, inputs, materialize_grads=True) for loss in (ours, plain)))


UNEVEN = [0, 1, 2, NO_SPLIT, 0, 0, 2, NO_SPLIT, NO_SPLIT, 0]


@pytest.mark.parametrize('splits', [UNEVEN, [0, 2, 2, NO_SPLIT]], ids=['uneven', 'one split absent'])
def test_split_risk_is_the_first_term_of_a17(splits):
    iteration = make_iteration(splits)
    plain = 0
    for split, layer in enumerate(iteration.head.split_layers):
        if (rows := iteration.batch.splits == split).any():
            plain += cross_entropy(
                iteration.features.causal[rows] @ layer.weight.T, iteration.batch.labels[rows]
            )
    assert_same_with_gradients(SplitRiskTerm(loss_weight=0.5)(iteration), 0.5 * plain, iteration)


def test_weight_variance_is_a18_for_the_papers_head():
    iteration = make_iteration(UNEVEN, width=512, classes=10)
    weights = [layer.weight for layer in iteration.head.split_layers]
    mean = sum(weights) / 3
    plain = sum((torch.norm(weight - mean, p=2) / torch.norm(weight, p=1)) ** 2 for weight in weights) / 3
    assert_same_with_gradients(WeightVarianceTerm(loss_weight=5e5)(iteration), 5e5 * plain, iteration)


@pytest.mark.parametrize(('classes', 'width'), [(2, 512), (4, 48), (100, 512), (1000, 2048)])
def test_one_lambda_pulls_each_weight_alike_in_every_head(classes, width):
    def pulls(classes, width):
        iteration = make_iteration(UNEVEN, width=width, classes=classes)
        for layer, value in zip(iteration.head.split_layers, (0.049, 0.05, 0.051), strict=True):
            torch.nn.init.constant_(layer.weight, value)
        WeightVarianceTerm()(iteration).backward()
        return [layer.weight.grad[0, 0] for layer in iteration.head.split_layers]

    assert_close(pulls(classes, width), pulls(10, 512))


@pytest.mark.parametrize('classes', [2, 4, 100])
def test_the_papers_lambda_and_rate_draw_the_layers_together_as_with_ten_classes(classes):
    def final_size(classes):
        iteration, term = make_iteration(UNEVEN, width=512, classes=classes), WeightVarianceTerm()
        for layer in iteration.head.split_layers:
            torch.nn.init.kaiming_normal_(layer.weight)
        optimizer = torch.optim.SGD(iteration.head.parameters(), lr=0.05, momentum=0.9)
        for _ in range(150):
            optimizer.zero_grad()
            term(iteration).backward()
            optimizer.step()
        assert term(iteration) < 1e-3
        # A pull that overshoots ends by blowing the weights up, which also makes the term small.
        return iteration.head.split_parameters('weight').abs().mean().item()

    assert final_size(classes) == pytest.approx(final_size(10), rel=0.1)


def test_weight_variance_has_a_gradient_where_the_layers_start():
    iteration = make_iteration(UNEVEN, distinct=False)
    WeightVarianceTerm()(iteration).backward()
    assert_close(iteration.head.split_layers[0].weight.grad, torch.zeros(5, 6, dtype=torch.double))


@pytest.mark.parametrize(('rows', 'chosen'), [('uniform', [3, 7, 8]), ('all', list(range(10)))])
def test_mixed_cross_entropy_is_equation_4(rows, chosen):
    iteration = make_iteration(UNEVEN)
    f = iteration.head.mixed_layer
    plain = cross_entropy(
        iteration.features.mixed[chosen] @ f.weight.T + f.bias, iteration.batch.labels[chosen]
    )
    assert_same_with_gradients(CrossEntropyTerm('mixed', rows)(iteration), plain, iteration)


def test_inference_and_uniform_rows_use_the_mean_of_the_splits_weights():
    iteration = make_iteration([NO_SPLIT] * 4)
    expected = iteration.features.causal @ (sum(layer.weight for layer in iteration.head.split_layers) / 3).T
    assert_close(iteration.head((iteration.features.causal,)), expected)
    assert_close(iteration.logits['causal'], expected)
    assert all(layer.bias is None for layer in iteration.head.split_layers)
