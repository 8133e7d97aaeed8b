from collections import Counter

import pytest

from mmcaam.datasets import NICO
from mmcaam.datasets.inspection import columns
from mmcaam.datasets.readers import nico_protocol
from mmcaam.utils.errors import UserError
from support import write_nico_subset

DOG = nico_protocol.CLASSES.index('dog')
DOG_CONTEXTS = ['on_grass', 'in_water', 'in_cage', 'eating', 'on_beach', 'lying', 'running']


@pytest.fixture(autouse=True)
def _data_in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.setenv('MMCAAM_DATA', str(tmp_path))


def dog_counts(dataset):
    pairs = zip(*columns(dataset, 'gt_label', 'context'), strict=True)
    return Counter(nico_protocol.CONTEXTS[context] for label, context in pairs if label == DOG)


def write_release(root, spell=lambda name: name.replace('_', ' '), per_cell=70):
    for label, context in nico_protocol.RANKS:
        folder = (
            root
            / 'nico/Animal'
            / spell(nico_protocol.CLASSES[label])
            / spell(nico_protocol.CONTEXTS[context])
        )
        folder.mkdir(parents=True)
        for name in [*(f'{n}.jpg' for n in range(per_cell)), '.DS_Store', '._1.jpg', 'Thumbs.db']:
            (folder / name).touch()


def test_subset_gets_its_long_tail_on_loading(tmp_path):
    write_nico_subset(tmp_path, train_per_cell=50, train_ranks=7, held_out_ranks=range(10))
    train = NICO('train')
    assert [dog_counts(train)[name] for name in DOG_CONTEXTS] == [50, 26, 13, 7, 3, 1, 1]
    assert len(NICO('train', imbalance_ratio=1)) == 3500
    assert columns(train, 'img_path') == columns(NICO('train'), 'img_path')
    assert columns(train, 'img_path') != columns(NICO('train', seed=1), 'img_path')
    assert Counter(columns(NICO('test'), 'context_group')[0]) == {'frequent': 30, 'rare': 40, 'unseen': 30}


@pytest.mark.parametrize(
    'spell', [lambda name: name.replace('_', ' '), str.title], ids=['spaces', 'Title_Case']
)
def test_original_release_becomes_the_papers_protocol(tmp_path, spell):
    write_release(tmp_path, spell)
    train, val, test = map(NICO, ('train', 'val', 'test'))
    assert [dog_counts(train)[name] for name in DOG_CONTEXTS] == [50, 26, 13, 7, 3, 1, 1]
    assert dog_counts(test) == dict.fromkeys(DOG_CONTEXTS, 10) | dict(at_home=20, in_street=20, on_snow=20)
    assert len(val) == len(test) == 1300
    paths = [path for dataset in (train, val, test) for path in columns(dataset, 'img_path')[0]]
    assert len(set(paths)) == len(paths)
    assert all(path.endswith('.jpg') and '._' not in path for path in paths)


def test_a_release_with_a_missing_context_names_it(tmp_path):
    write_release(tmp_path, per_cell=40)
    (tmp_path / 'nico/Animal/dog/on snow').rename(tmp_path / 'elsewhere')
    with pytest.raises(UserError, match='dog/on snow: 0 images, needs 40'):
        NICO('test')


@pytest.mark.parametrize('name', ['sheep.jpg', '10_0_1.jpg', '0_33_1.jpg'])
def test_a_misnamed_file_is_named(tmp_path, name):
    (write_nico_subset(tmp_path) / 'train' / name).touch()
    with pytest.raises(UserError, match=name):
        NICO('train')


def test_a_missing_split_is_named(tmp_path):
    (write_nico_subset(tmp_path) / 'val').rename(tmp_path / 'elsewhere')
    with pytest.raises(UserError, match="NICO's val split was not found"):
        NICO('val')
