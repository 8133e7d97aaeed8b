"""Runs that are killed at random moments, and moved, end as the unbroken run does."""

import multiprocessing
import random
import shutil
import signal
import time

import pytest

from support import long_tail_config, metrics, on_cpu_only, same_weights, small_config, steps_config, train

pytestmark = [on_cpu_only, pytest.mark.slow]

KILLS = 7
# Children start with the imports done, so that the kills fall in the run itself.
CHILDREN = multiprocessing.get_context('forkserver')
CHILDREN.set_forkserver_preload(['mmcaam.register', 'sklearn.datasets', 'torch._dynamo', 'support'])


def _train(config, work_dir, started):
    started.set()
    train(config, work_dir, flags=['--resume'])


def run_for(seconds, config, work_dir):
    """Return a child's exit code, and how long it ran."""
    started = CHILDREN.Event()
    child = CHILDREN.Process(target=_train, args=(config, work_dir, started))
    child.start()
    assert started.wait(300)
    start = time.perf_counter()
    child.join(seconds)
    child.kill()
    child.join()
    return child.exitcode, time.perf_counter() - start


@pytest.mark.parametrize('write_config', [small_config, long_tail_config, steps_config])
def test_random_kills(write_config, tmp_path):
    config, unbroken = write_config(tmp_path), tmp_path / 'unbroken'
    status, length = run_for(300, config, unbroken)
    assert status == 0
    moments, kills = random.Random(0), 0
    while kills < KILLS:
        work_dir = tmp_path / f'kill_{kills}'
        work_dir.mkdir()
        status, taken = run_for(moments.uniform(0.2, 1) * length, config, work_dir)
        if status == 0:
            # The machine has become faster, and the run ended before its kill.
            length = taken
            shutil.rmtree(work_dir)
            continue
        assert status == -signal.SIGKILL
        moved = work_dir.rename(tmp_path / f'moved_{kills}')
        train(config, moved, flags=['--resume'])
        assert same_weights(moved, unbroken)
        assert metrics(moved) == metrics(unbroken)
        kills += 1
