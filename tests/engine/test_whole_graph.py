"""torch.compile takes each method's iteration, from the images to the losses, as one graph."""

import copy

import pytest
import torch
from mmengine.runner import EpochBasedTrainLoop

from mmcaam.models import CrossEntropyTerm
from support import (
    folder_config,
    logs,
    long_tail_config,
    on_cpu_only,
    same_weights,
    small_config,
    steps_config,
    train,
)

pytestmark = [on_cpu_only, pytest.mark.slow]


class Compared(BaseException):
    pass


def outcome(model, batch, wrap):
    """Return the losses, gradients and state that an iteration gives a copy of the model."""
    model = copy.deepcopy(model)
    torch.manual_seed(0)
    data = model.data_preprocessor(copy.deepcopy(batch), training=True)
    losses = wrap(model.loss)(data['inputs'], data['data_samples'])
    sum(losses.values()).backward()
    banks = [term.bank for term in model.modules() if hasattr(term, 'bank')]
    return losses, [parameter.grad for parameter in model.parameters()], model.state_dict(), banks


@pytest.mark.parametrize(
    ('write_config', 'term'),
    [
        (small_config, 'loss_variance'),
        (long_tail_config, 'loss_cross_entropy'),
        (steps_config, 'loss_features'),
    ],
    ids=['caam', 'tde', 'dde'],
)
def test_one_graph_gives_the_same_losses(tmp_path, monkeypatch, write_config, term):
    run_iter = EpochBasedTrainLoop.run_iter

    def compiled(loss):
        return torch.compile(loss, fullgraph=True, backend='eager')

    def compare_once_the_term_counts(loop, position, batch):
        run_iter(loop, position, batch)
        model = loop.runner.stage.model
        if position == 1 and (eager := outcome(model, batch, lambda loss: loss))[0].get(term, 0) > 0:
            torch.testing.assert_close(outcome(model, batch, compiled), eager, atol=1e-4, rtol=1e-3)
            raise Compared

    monkeypatch.setattr(EpochBasedTrainLoop, 'run_iter', compare_once_the_term_counts)
    with pytest.raises(Compared):
        train(write_config(tmp_path), tmp_path / 'run', 'train_cfg.max_epochs=1')


def test_fast_compiles_every_step_and_learns_the_same(tmp_path, monkeypatch):
    monkeypatch.setattr('mmcaam.engine.runners.expansion.has_bfloat16', lambda device: False)
    graphs, compile_ = [], torch.compile

    def backend(graph, inputs):
        graphs.append(graph)
        return graph

    monkeypatch.setattr(
        torch, 'compile', lambda function, **options: compile_(function, backend=backend, **options)
    )
    config, options = steps_config(tmp_path), ('train_cfg.max_epochs=1', 'incremental.steps=[3,4]')
    train(config, tmp_path / 'plain', *options, 'optim_wrapper.optimizer.fused=True')
    train(config, tmp_path / 'fast', *options, flags=['--fast'])
    assert 2 <= len(graphs) <= 4
    assert 'uncompiled' not in logs(tmp_path / 'fast')
    assert same_weights(tmp_path / 'fast', tmp_path / 'plain')


def test_an_iteration_that_is_not_one_graph_runs_as_before_and_says_why(tmp_path, monkeypatch):
    monkeypatch.setattr('mmcaam.engine.runners.expansion.has_bfloat16', lambda device: True)
    forward = CrossEntropyTerm.forward

    def branching(term, iteration):
        loss = forward(term, iteration)
        return loss if loss > 0 else -loss

    monkeypatch.setattr(CrossEntropyTerm, 'forward', branching)
    config = folder_config(tmp_path)
    train(config, tmp_path / 'plain', 'optim_wrapper.optimizer.fused=True', flags=['--amp'])
    train(config, tmp_path / 'fast', 'compile.backend=eager', flags=['--fast'])
    (warning,) = [line for line in logs(tmp_path / 'fast').splitlines() if 'uncompiled' in line]
    assert warning.endswith('in branching')
    assert same_weights(tmp_path / 'fast', tmp_path / 'plain')
