"""Small real runs and data trees for the tests."""

import json
import subprocess
import sys
from pathlib import Path

import mmpretrain
import numpy as np
import pytest
import torch
from PIL import Image

from mmcaam.cli import main
from mmcaam.datasets import nico_protocol

ROOT = Path(__file__).parents[1]
CONFIGS = ROOT / 'configs'
UPSTREAM_TOOLS = Path(mmpretrain.__file__).parent / '.mim' / 'tools'

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason='needs a GPU')
on_cpu_only = pytest.mark.skipif(torch.cuda.is_available(), reason='holds on CPUs only')

SMALL = """
_base_ = {base!r}
stages = dict(plain=dict(train_cfg=dict(max_epochs=2)))
train_dataloader = dict(batch_size=32, dataset=dict(indices=list(range(0, 1180, 12))))
val_dataloader = dict(dataset=dict(indices=20))
test_dataloader = dict(dataset=dict(indices=list(range(0, 2600, 43))))
train_cfg = dict(max_epochs=3)
model = dict(intervention=dict(context_area=0.5))
custom_hooks = [dict(type='PartitionHook', search=dict(type='GumbelSearch', epochs=3), begin=1, interval=1)]
default_hooks = dict(checkpoint=dict(interval=1, max_keep_ckpts=-1))
"""


def small_config(folder, extra=''):
    """Write CaaM on 99 digits, with two stages and a renewal in each epoch. ``extra`` inherits from it."""
    (folder / 'small.py').write_text(SMALL.format(base=str(CONFIGS / 'caam/tiny_caam_digits.py')))
    (folder / 'config.py').write_text(f"_base_ = './small.py'\n{extra}")
    return folder / 'config.py'


def train(config, work_dir, *options, flags=()):
    changes = ['--cfg-options', *options] if options else []
    main(['train', str(config), '--work-dir', str(work_dir), *flags, *changes])


def run(*command, check=True, **kwargs):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=400, **kwargs)
    assert not check or result.returncode == 0, result.stdout[-2000:] + result.stderr[-4000:]
    return result


def python(*arguments, **kwargs):
    return run(sys.executable, *arguments, **kwargs)


def weights(work_dir):
    return torch.load(work_dir / 'model.pth', weights_only=True)['state_dict']


def same_weights(first, second):
    first, second = weights(first), weights(second)
    return first.keys() == second.keys() and all(torch.equal(first[key], second[key]) for key in first)


def metrics(work_dir):
    return json.loads((work_dir / 'metrics.json').read_text())


def logs(work_dir):
    return ''.join(path.read_text() for path in sorted(work_dir.glob('*/*.log')))


def write_image(path, seed=0, size=(12, 10), image_format='JPEG'):
    path.parent.mkdir(parents=True, exist_ok=True)
    pixels = np.random.default_rng(seed).integers(256, size=(size[1], size[0], 3), dtype=np.uint8)
    Image.fromarray(pixels).save(path, image_format)


def write_nico_subset(root, train_per_cell=2, train_ranks=1, held_out_ranks=(0,)):
    """Write a small tree in the layout of the paper's subset, with its wrong extensions."""
    folder = root / 'nico' / 'multi_classification'
    extensions = ('jpg', 'gif', 'asp', ' jp')
    for number, ((label, context), rank) in enumerate(nico_protocol.RANKS.items()):
        counts = dict.fromkeys(('val', 'test'), int(rank in held_out_ranks))
        for split, count in (counts | {'train': train_per_cell * (rank < train_ranks)}).items():
            for n in range(count):
                write_image(
                    folder / split / f'{label}_{context}_{n}.{extensions[(label + n) % 4]}', number + n
                )
    return folder
