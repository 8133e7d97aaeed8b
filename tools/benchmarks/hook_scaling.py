"""Each hook's time and memory in a real run, at two sizes. Needs a quiet Linux machine."""

import contextlib
import ctypes
import io
import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from mmengine.hooks import Hook
from mmpretrain.registry import DATASETS, HOOKS
from records import Row, benchmark_parser, report
from timing import configured

from mmcaam.apis.configs import build_runner
from mmcaam.datasets.array_dataset import ArrayDataset
from mmcaam.engine import ImageMemory
from mmcaam.engine.hooks.stage_hook import FINISHING

CLASSES, CONTEXTS, EDGE = 10, 7, 8
GLIBC = ctypes.CDLL(None)
HOOK_METHODS = (*Hook.stages, *FINISHING, 'keep')
FROZEN = {'model.freeze_backbone': True, 'train_cfg.max_epochs': 0, 'param_scheduler': None}
# A row's name starts with the hook that is measured.
CASES: dict[str, tuple[str, dict]] = {
    'PartitionHook, ranked': ('caam/tiny_caam_scenes', {}),
    'PartitionHook, Gumbel': (
        'caam/tiny_caam_paper_scenes',
        {'custom_hooks.0.begin': 1, 'train_cfg.max_epochs': 2},
    ),
    'SampleWeightHook, JTT': ('baselines/tiny_jtt_scenes', {}),
    **{
        f'SampleWeightHook, {name.upper()}': (
            f'baselines/tiny_{name}_scenes',
            {'custom_hooks.0.begin': 1, 'train_cfg.max_epochs': 2},
        )
        for name in ('crlr', 'dwr', 'dvd')
    },
    'AlphaHook': ('tde/tiny_tde_cifar100lt', {}),
    'RefitHook, cRT': ('baselines/tiny_crt_cifar100lt', {}),
    'RefitHook, DFR': ('baselines/tiny_dfr_scenes', {}),
    'RefitHook, AFR': ('baselines/tiny_afr_scenes', {}),
    'MemoryHook': ('baselines/tiny_oltr_cifar100lt', {'model.neck.map_size': 1}),
    'ProbeHook': ('baselines/tiny_ce_cifar100lt', FROZEN | {'custom_hooks': [dict(type='ProbeHook')]}),
    'CalibrationHook': ('baselines/tiny_ce_cifar100lt', {'custom_hooks': [dict(type='CalibrationHook')]}),
    'ImageMemory, herding': ('baselines/tiny_replay_cifar100', {}),
    'ImprintHook': ('baselines/tiny_lucir_cifar100', {}),
    'DDEHook': ('dde/tiny_lucir_dde_cifar100', {}),
    'BalancedFinetuneHook': ('baselines/tiny_podnet_cifar100', {}),
    'BiasCorrectionHook': ('baselines/tiny_bic_cifar100', {}),
    'PrototypeHook': ('baselines/tiny_ridge_cifar100', {}),
}


@DATASETS.register_module()
class TintedNoise(ArrayDataset):
    """Images so small that the network's cost does not hide a hook's own."""

    def __init__(self, size: int, seed: int, pipeline: Sequence = (), **kwargs: Any) -> None:
        rng, rows = np.random.default_rng(seed), np.arange(size)
        fields = {'gt_label': rows % CLASSES, 'context': rows % CONTEXTS}
        tints = np.random.default_rng(0).integers(64, size=(CLASSES, 1, 1, 3))[fields['gt_label']]
        images = (
            tints + rng.integers(64, size=(size, 1, 1, 3)) + rng.integers(128, size=(size, EDGE, EDGE, 3))
        )
        super().__init__(images.astype(np.uint8), fields, list(map(str, range(CLASSES))), pipeline, **kwargs)


@dataclass
class Cost:
    """The sum of the calls' times, and the most that one call added to the resident memory."""

    seconds: float = 0
    megabytes: float = 0
    _inside: bool = False

    def of(self, method: Callable) -> Callable:
        def measured(*args: Any, **kwargs: Any) -> Any:
            if self._inside:
                return method(*args, **kwargs)
            with self._measuring():
                return method(*args, **kwargs)

        return measured

    @contextlib.contextmanager
    def _measuring(self) -> Iterator[None]:
        GLIBC.malloc_trim(0)
        # This resets the peak.
        Path('/proc/self/clear_refs').write_text('5')
        self._inside, before, start = True, _peak_megabytes(), time.perf_counter()
        yield
        self.seconds += time.perf_counter() - start
        self._inside, self.megabytes = False, max(self.megabytes, _peak_megabytes() - before)


def _peak_megabytes() -> float:
    return int(re.findall(r'VmHWM:\s*(\d+)', Path('/proc/self/status').read_text())[0]) * 1024 / 1e6


def cost_of(case: str, size: int) -> Cost:
    config, options = CASES[case]
    packed = [dict(type='PackInputs')]
    data: dict[str, dict] = {
        'train_dataloader.dataset': dict(size=size, seed=1),
        'val_dataloader.dataset': dict(size=size // 2, seed=2, pipeline=packed),
        'test_dataloader.dataset': dict(size=CLASSES, seed=3, pipeline=packed),
    }
    changes = {key: dict(own, type='TintedNoise', _delete_=True) for key, own in data.items()}
    cfg = configured(f'{config}.py', changes | {'train_cfg.max_epochs': 1} | options)
    cfg.val_evaluator = cfg.test_evaluator = dict(type='Accuracy')
    cfg.train_cfg.val_begin = 1000
    cfg.train_dataloader.update(batch_size=256, drop_last=False)
    if 'stages' in cfg:
        cfg.stages.plain.train_cfg.max_epochs = 1
        cfg.stages.plain.pop('test_evaluator', None)
    if 'incremental' in cfg:
        cfg.incremental.update(steps=[5, 5], class_order=0, exemplars_per_class=size // 100)

    name, cost = case.partition(',')[0], Cost()
    hook = ImageMemory if name == ImageMemory.__name__ else HOOKS.get(name)
    own = [key for key in HOOK_METHODS if hasattr(hook, key)]
    measured: dict[str, Any] = {key: cost.of(getattr(hook, key)) for key in own}
    with (
        patch.multiple(hook, **measured),
        patch.dict('os.environ', MMCAAM_CACHE=cfg.work_dir),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        build_runner(cfg).train()
    return cost


def main() -> None:
    parser = benchmark_parser(__doc__)
    parser.add_argument('--size', type=int, default=1000, help='training images in the smaller run')
    args = parser.parse_args()
    torch.set_num_threads(1)
    rows = {}
    with tempfile.TemporaryDirectory() as tempfile.tempdir:
        for case in CASES:
            # Late imports would count against the smaller run, and flatter the ratio.
            cost_of(case, 300)
            small, large = (cost_of(case, factor * args.size) for factor in (1, 10))
            cells = {
                'time (s)': f'{small.seconds:.2f} to {large.seconds:.2f}',
                'ratio': f'{large.seconds / small.seconds:.1f}',
                'memory (MB)': f'{small.megabytes:.0f} to {large.megabytes:.0f}',
                'its ratio': f'{large.megabytes / small.megabytes:.1f}',
            }
            print(case, cells, file=sys.stderr, flush=True)
            rows[case] = Row(dict(cells))
    report('hook_scaling', rows, f'{args.size:,} to {10 * args.size:,} images, one thread', args.record)


if __name__ == '__main__':
    main()
