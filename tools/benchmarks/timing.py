"""Timing two sides in turns, so that a machine's drift falls on both alike."""

import contextlib
import io
import time
from collections.abc import Callable, Mapping
from statistics import median
from tempfile import mkdtemp
from typing import Any

import torch
from mmengine.config import Config
from mmengine.hooks import Hook
from mmpretrain.registry import HOOKS
from runs import CONFIGS

from mmcaam.apis.configs import build_runner, load_config


def in_turns(
    sides: Mapping[str, Callable[[], object]], rounds: int, warm: bool = True
) -> dict[str, list[float]]:
    """Return each side's seconds in each round. The order alternates."""
    seconds: dict[str, list[float]] = {name: [] for name in sides}
    for number in range(-warm, rounds):
        for name in reversed(list(sides)) if number % 2 else sides:
            start = time.perf_counter()
            sides[name]()
            if torch.cuda.is_available():
                torch.cuda.synchronize()
            if number >= 0:
                seconds[name].append(time.perf_counter() - start)
    return seconds


def ratios(above: list[float], below: list[float]) -> list[float]:
    return [first / second for first, second in zip(above, below, strict=True)]


def with_range(values: list[float], digits: int = 2) -> str:
    """The median and, of more than three rounds, the quartiles. Of fewer, the extremes."""
    ordered, edge = sorted(values), len(values) // 4
    return f'{median(values):.{digits}f} ({ordered[edge]:.{digits}f} to {ordered[-1 - edge]:.{digits}f})'


class _Started(BaseException):
    pass


@HOOKS.register_module()
class HandOverHook(Hook):
    priority = 'LOWEST'

    def before_train(self, runner: Any) -> None:
        raise _Started(runner)


def configured(config: str, options: Mapping[str, Any]) -> Config:
    """Load a shipped config, with a new directory below ``tempfile.tempdir``."""
    return load_config(CONFIGS / config, {'log_level': 'ERROR', **options}, mkdtemp())


def started(cfg: Config) -> Any:
    """Return the runner of a config's last stage, with all its hooks, as it is before its first iteration."""
    cfg.custom_hooks = [*(cfg.get('custom_hooks') or ()), dict(type='HandOverHook')]
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            build_runner(cfg).train()
    except _Started as signal:
        return signal.args[0]
    raise AssertionError('The run never started.')


def iterator(runner: Any) -> Callable[[], None]:
    """Return what takes the runner's next iteration, loading and hooks included."""

    def endless() -> Any:
        while True:
            runner.call_hook('before_train_epoch')
            runner.model.train()
            yield from enumerate(runner.train_dataloader)

    batches = endless()
    return lambda: runner.train_loop.run_iter(*next(batches))
