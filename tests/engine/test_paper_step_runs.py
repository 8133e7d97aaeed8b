"""Batch norm by split holds in real runs: in every mode, in two processes, and across a resume."""

import os
import sys

import pytest
import torch

import mmcaam
from mmcaam.compat.checkpoints import read_checkpoint
from support import ROOT, free_port, logs, on_cpu_only, run, same_weights, small_config, train, weights

pytestmark = [on_cpu_only, pytest.mark.slow]

BY_SPLIT = """
model = dict(backbone=dict(norm_cfg=dict(type='SplitBN')), losses=dict(mixed=dict(rows='uniform')))
train_dataloader = dict(batch_size=16, drop_last=True, sampler=dict(uniform_share=0.5))
train_cfg = dict(max_epochs=2)
"""


def updates_an_iteration(work_dir):
    iterations = read_checkpoint(work_dir / 'epoch_2.pth')['meta']['iter']
    return {int(value) / iterations for key, value in weights(work_dir).items() if 'batches_tracked' in key}


def test_a_run_resumes_exactly_and_its_model_loads(tmp_path):
    config = small_config(tmp_path, BY_SPLIT)
    train(config, tmp_path / 'run')
    assert updates_an_iteration(tmp_path / 'run') == {5}
    train(config, tmp_path / 'resumed', flags=['--resume', str(tmp_path / 'run/epoch_1.pth')])
    assert same_weights(tmp_path / 'resumed', tmp_path / 'run')
    assert (
        mmcaam.load(tmp_path / 'run/model.pth').classes
        == read_checkpoint(tmp_path / 'run/model.pth')['classes']
    )


def test_fast_is_one_graph_and_learns_what_mixed_precision_does(tmp_path, monkeypatch):
    monkeypatch.setattr('mmcaam.engine.runners.expansion.has_bfloat16', lambda device: True)
    graphs, compile_ = [], torch.compile

    def backend(graph, inputs):
        graphs.append(graph)
        return graph

    monkeypatch.setattr(
        torch, 'compile', lambda function, **options: compile_(function, backend=backend, **options)
    )
    hook = "custom_hooks = [dict(type='PartitionHook', search=dict(type='RandomSearch'))]"
    config, options = small_config(tmp_path, BY_SPLIT + hook), ['stages.plain=None']
    train(config, tmp_path / 'amp', *options, 'optim_wrapper.optimizer.fused=True', flags=['--amp'])
    train(config, tmp_path / 'fast', *options, flags=['--fast'])
    assert len(graphs) == 1
    assert 'uncompiled' not in logs(tmp_path / 'fast')
    assert updates_an_iteration(tmp_path / 'fast') == {5}
    assert same_weights(tmp_path / 'fast', tmp_path / 'amp')


def test_each_of_two_processes_has_statistics_for_each_split_and_they_resume(tmp_path):
    config = small_config(tmp_path, BY_SPLIT)
    for folder, flags in (('run', ()), ('resumed', ('--resume', tmp_path / 'run/epoch_1.pth'))):
        env = os.environ | dict(PYTHON=sys.executable, PORT=free_port())
        run('bash', ROOT / 'tools/dist_train.sh', config, 2, '--work-dir', tmp_path / folder, *flags, env=env)
    assert updates_an_iteration(tmp_path / 'run') == {5}
    assert same_weights(tmp_path / 'resumed', tmp_path / 'run')
