"""Files that a release wrote keep opening whole. Never regenerate them: a new format gets a new folder."""

import json
from pathlib import Path

import pytest
import torch

from mmcaam.compat.checkpoints import read_checkpoint
from mmcaam.structures.model_file import FORMAT_VERSION, ModelFile
from support import train

FOLDERS = [Path(__file__).parent / f'format_{version}' for version in range(1, FORMAT_VERSION + 1)]
pytestmark = pytest.mark.parametrize('folder', FOLDERS, ids=lambda folder: folder.name)


def test_a_model_file_gives_the_scores_that_it_gave(folder):
    ramp = torch.linspace(0, 255, 3 * 32 * 32).view(1, 3, 32, 32)
    (sample,) = ModelFile.load(folder / 'model.pth').build().test_step({'inputs': ramp})
    assert sample.pred_score.tolist() == pytest.approx(
        json.loads((folder / 'scores.json').read_text()), abs=1e-5
    )


def test_a_checkpoint_resumes(folder, tmp_path):
    flags = ['--resume', str(folder / 'epoch_1.pth')]
    train(folder / 'config.py', tmp_path, 'train_cfg.max_epochs=2', flags=flags)
    before, after = read_checkpoint(folder / 'epoch_1.pth'), read_checkpoint(tmp_path / 'epoch_2.pth')
    assert after['meta']['iter'] == 2 * before['meta']['iter']
    assert torch.equal(after['partition'], before['partition'])
    assert not (tmp_path / 'epoch_1.pth').exists()
