"""KeepInMemory decodes a file once, and changes no pixel."""

import pickle
import shutil

import numpy as np
import pytest
from mmpretrain.registry import DATASETS
from torch.utils.data import DataLoader

from mmcaam.apis.configs import load_config
from mmcaam.datasets import KeepInMemory
from mmcaam.utils.errors import UserError
from support import CONFIGS, write_image, write_nico_subset

STEPS = [dict(type='LoadRGBImage'), dict(type='ResizeEdge', scale=400)]


@pytest.fixture
def samples(tmp_path):
    for seed in range(4):
        write_image(tmp_path / f'{seed}.jpg', seed, size=(40 + seed, 30))
    return [dict(img_path=str(tmp_path / f'{seed}.jpg'), gt_label=seed) for seed in range(4)]


def remove_files(tmp_path):
    for path in tmp_path.glob('*.jpg'):
        path.unlink()


def test_nicos_augmentation_is_the_same_without_the_files(tmp_path, monkeypatch):
    write_nico_subset(tmp_path)
    monkeypatch.setenv('MMCAAM_DATA', str(tmp_path))
    config = load_config(CONFIGS / 'caam/resnet18_caam_nico.py').train_dataloader.dataset

    def epoch(dataset, seed):
        np.random.seed(seed)
        return [dataset[row]['inputs'].numpy() for row in range(len(dataset))]

    kept, plain = DATASETS.build(config), DATASETS.build(dict(config, megabytes=0))
    expected = [epoch(plain, seed) for seed in (0, 1)]
    np.testing.assert_equal(epoch(kept, 0), expected[0])
    shutil.rmtree(tmp_path / 'nico')
    np.testing.assert_equal(epoch(kept, 1), expected[1])
    with pytest.raises(UserError, match='No such file'):
        plain[0]


def test_workers_share_what_they_keep_and_changes_stay_outside(samples, tmp_path):
    keep = KeepInMemory(STEPS)
    first = list(DataLoader(samples, None, num_workers=1, collate_fn=keep, multiprocessing_context='fork'))
    remove_files(tmp_path)
    keep(samples[0])['img'][:] = 0
    np.testing.assert_equal([keep(sample) for sample in samples], first)
    assert keep(samples[0] | dict(gt_label=7))['gt_label'] == 7


def test_files_beyond_its_room_are_decoded_again(samples, tmp_path):
    keep = pickle.loads(pickle.dumps(KeepInMemory(STEPS, megabytes=1)))
    np.testing.assert_equal(*([keep(sample) for sample in samples] for _ in range(2)))
    remove_files(tmp_path)
    keep(samples[0])
    with pytest.raises(UserError, match='No such file'):
        keep(samples[1])


def test_augmentation_cannot_be_kept():
    with pytest.raises(UserError, match='RandomFlip'):
        KeepInMemory([*STEPS, dict(type='RandomFlip', prob=0.5)])
