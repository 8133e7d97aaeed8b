import shutil

import pytest
import torch

import mmcaam
from folder_support import SIZE, command, refused, write_classes
from mmcaam.structures.model_file import ModelFile


def scores(model, images):
    return {(row.path, row.label.lower()): row.score for row in mmcaam.predict(model, images, top_k=9)}


def test_two_steps_give_the_model_of_one_fit(fitted, backbone, tmp_path):
    old = write_classes(tmp_path / 'old', dict(red=24, green=4))
    first = mmcaam.fit(old, tmp_path / 'first', backbone=backbone, image_size=SIZE)
    model = shutil.move(first, tmp_path / 'kept.pth')
    shutil.move(first.with_name('memory.pth'), tmp_path)
    shutil.rmtree(old)
    shutil.rmtree(first.parent)
    # Two of the green images come again, and count once.
    new = write_classes(tmp_path / 'new', dict(green=8), first_seed=2, names=dict(green='GREEN'))
    command('extend', model, write_classes(new, dict(blue=4)), '--out', tmp_path / 'second')

    file = ModelFile.load(tmp_path / 'second/model.pth')
    assert dict(zip(file.classes, file.class_counts, strict=True)) == dict(green=10, red=24, blue=4)
    joint = ModelFile.load(fitted).state_dict['head.layer.weight'][[1, 2, 0]]
    assert torch.cosine_similarity(file.state_dict['head.layer.weight'], joint).min() > 0.999
    test = fitted.parent / 'test'
    assert scores(tmp_path / 'second/model.pth', test) == pytest.approx(scores(fitted, test), abs=0.05)


def test_a_model_keeps_as_many_features_as_it_is_told(fitted, tmp_path):
    new = write_classes(tmp_path / 'new', dict(grey=6))
    few = mmcaam.extend(fitted, new, tmp_path / 'few', exemplars=5)
    assert ModelFile.load(few).memory['content']['labels'].bincount().tolist() == [4, 5, 5, 5]
    more = write_classes(tmp_path / 'more', dict(blue=1), first_seed=60)
    none = mmcaam.extend(few, more, tmp_path / 'none', exemplars=0)
    assert ModelFile.load(none).class_counts == [5, 10, 24, 6]
    assert 'keeps no features' in refused('extend', none, new, '--out', tmp_path / 'run')


def test_a_model_from_a_config_is_a_backbone_and_not_extended(finished_run, fitted, tmp_path):
    model, data = finished_run[1] / 'model.pth', fitted.parent / 'train'
    assert 'trained from a config' in refused('extend', model, data, '--out', tmp_path)
    own = ModelFile.load(mmcaam.fit(data, tmp_path, backbone=model)).state_dict
    for key, value in ModelFile.load(model).state_dict.items():
        assert not key.startswith('backbone.') or torch.equal(own[key.replace('.', '.network.', 1)], value)
