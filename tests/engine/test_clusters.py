"""Two nodes as two launchers on the loopback address, and Slurm through a stand-in for its commands."""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import ROOT, evaluate, free_port, logs, metrics, on_cpu_only, refusal, run, small_config

pytestmark = [on_cpu_only, pytest.mark.slow]

FAULT = """
import os
from mmengine.hooks import Hook
from mmpretrain.registry import HOOKS

@HOOKS.register_module()
class Fault(Hook):
    def before_train_iter(self, runner, batch_idx, data_batch=None):
        if runner.rank == 1 and runner.iter == 1:
            {}
"""
WITH_FAULT = """
custom_imports = dict(imports=['mmcaam.register', 'fault'])
custom_hooks = [*_base_.custom_hooks, dict(type='Fault')]
"""
# Starts two tasks, with the variables that srun's manual lists.
SRUN = """#!/usr/bin/env bash
while [[ $1 == --* ]]; do echo "$1"; shift; done
export SLURM_NTASKS=2 SLURM_STEP_NODELIST='node[1-2]' SLURM_LOCALID=0
SLURM_PROCID=1 "$@" &
SLURM_PROCID=0 "$@" && wait $!
"""
SCONTROL = """#!/usr/bin/env bash
[ "$*" = 'show hostnames node[1-2]' ] && printf '127.0.0.1\\n127.0.0.2\\n'
"""


def on_two_nodes(config, work_dir):
    env = os.environ | dict(
        PYTHON=sys.executable, PYTHONPATH=str(config.parent), NNODES='2', PORT=free_port()
    )
    command = ['bash', ROOT / 'tools/dist_train.sh', config, 1, '--work-dir', work_dir]
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(lambda rank: run(*command, check=False, env=env | {'NODE_RANK': rank}), '01'))


def test_two_nodes_train_and_count_each_test_image_once(tmp_path):
    config = small_config(tmp_path)
    assert [node.returncode for node in on_two_nodes(config, tmp_path / 'run')] == [0, 0]
    assert 'GPU number: 2' in logs(tmp_path / 'run')
    # The test set has 61 images, so one rank's share is padded.
    alone = evaluate(config, tmp_path / 'run/model.pth', tmp_path / 'alone')
    assert metrics(tmp_path / 'run') == pytest.approx(alone)


def test_when_one_node_dies_the_other_stops(tmp_path):
    (tmp_path / 'fault.py').write_text(FAULT.format('os._exit(9)'))
    survivor, _ = on_two_nodes(small_config(tmp_path, WITH_FAULT), tmp_path / 'run')
    assert survivor.returncode != 0
    assert re.search('by peer|Broken pipe', survivor.stderr)
    assert (tmp_path / 'run/plain/model.pth').exists()


def test_a_nan_loss_on_one_node_stops_both_at_that_step(tmp_path):
    spoil = "next(runner.stage.model.backbone.parameters()).data.fill_(float('nan'))"
    (tmp_path / 'fault.py').write_text(FAULT.format(spoil))
    for node in on_two_nodes(small_config(tmp_path, WITH_FAULT), tmp_path / 'run'):
        assert node.returncode != 0
        assert 'turned NaN or infinite at iteration 2 of epoch 1' in node.stderr


def test_the_slurm_scripts_train_and_test(tmp_path):
    for name, script in dict(srun=SRUN, scontrol=SCONTROL).items():
        (tmp_path / name).write_text(script)
        (tmp_path / name).chmod(0o755)
    env = os.environ | dict(PATH=f'{tmp_path}:{os.environ["PATH"]}', PYTHON=sys.executable, GPUS='2')

    def job(script, *arguments):
        command = ['bash', ROOT / 'tools' / script, 'short', 'my job', config, *arguments]
        return run(*command, env=env | dict(MASTER_PORT=free_port()), stdin=subprocess.DEVNULL).stdout

    config, work_dir = small_config(tmp_path), tmp_path / 'my run'
    asked = set(job('slurm_train.sh', work_dir).splitlines())
    assert {'--partition=short', '--job-name=my job', '--ntasks=2', '--gres=gpu:2'} <= asked
    assert 'GPU number: 2' in logs(work_dir)
    job('slurm_test.sh', work_dir / 'model.pth', '--work-dir', tmp_path / 'tested')
    assert metrics(tmp_path / 'tested') == pytest.approx(metrics(work_dir))


def test_the_slurm_launcher_outside_a_job_is_refused(tmp_path, monkeypatch):
    monkeypatch.delenv('SLURM_STEP_NODELIST', raising=False)
    assert 'slurm_train.sh' in refusal(small_config(tmp_path), tmp_path, flags=['--launcher', 'slurm'])
