import shutil

import pytest
import torch

import mmcaam
from folder_support import SIZE, command, refused, write_classes
from mmcaam.structures.model_file import ModelFile
from support import same_weights


def scores(model, images):
    return {(row.path, row.label.lower()): row.score for row in mmcaam.predict(model, images, top_k=9)}


def test_two_steps_give_the_model_of_one_fit(fitted, backbone, tmp_path):
    old = write_classes(tmp_path / 'old', dict(red=24, green=4))
    first = mmcaam.fit(old, tmp_path / 'first', backbone=backbone, image_size=SIZE)
    model = shutil.move(first, tmp_path / 'kept.pth')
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


@pytest.mark.parametrize('method', ['auto', 'plain'])
def test_a_fine_tuned_model_goes_on_with_dde(fitted, backbone, tmp_path, method):
    old = write_classes(tmp_path / 'old', dict(red=24, green=3))
    options = dict(backbone=backbone, image_size=SIZE, fine_tune=True, epochs=3, exemplars=4, method=method)
    first = ModelFile.load(mmcaam.fit(old, tmp_path / 'first', **options))
    start = torch.load(backbone)['conv1.0.weight']
    assert 0 < (first.state_dict['backbone.network.conv1.0.weight'] - start).abs().max() < 0.01
    assert first.memory['content']['labels'].bincount().tolist() == [2, 4]
    assert (first.state_dict['head.chosen_alpha'] == 0) or method == 'auto'
    shutil.rmtree(old)

    new = write_classes(tmp_path / 'new', dict(green=8, blue=8), first_seed=20)
    second = ModelFile.load(mmcaam.extend(tmp_path / 'first/model.pth', new, tmp_path / 'second'))
    assert second.classes == ['green', 'red', 'blue']
    assert second.memory['content']['labels'].bincount().tolist() == [4, 4, 4]
    assert second.state_dict['head.direction.previous'].equal(first.state_dict['head.direction.moving_sum'])
    assert second.temperature == first.temperature != 1
    assert 'prediction_bank' in torch.load(tmp_path / 'second/epoch_3.pth', weights_only=False)

    more = write_classes(tmp_path / 'more', dict(red=4), first_seed=40)
    third = mmcaam.extend(tmp_path / 'second/model.pth', more, tmp_path / 'third', epochs=1)
    assert ModelFile.load(third).incremental['steps'] == [2, 1, 0]
    assert mmcaam.evaluate(third, fitted.parent / 'test', tmp_path / 'test')['accuracy/top1'] > 60


def test_stopped_fine_tuning_resumes_to_the_same_weights(fitted, backbone, tmp_path, monkeypatch):
    options = dict(backbone=backbone, image_size=SIZE, fine_tune=True, epochs=2)
    mmcaam.fit(fitted.parent / 'train', tmp_path / 'whole', **options)

    def stop(hook, runner):
        if runner.epoch == 1:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr('mmcaam.engine.ProgressHook.before_train_epoch', stop)
        mmcaam.fit(fitted.parent / 'train', tmp_path / 'run', **options)
    assert (tmp_path / 'run/epoch_1.pth').exists()
    mmcaam.fit(fitted.parent / 'train', tmp_path / 'run', resume=True, **options)
    assert same_weights(tmp_path / 'whole', tmp_path / 'run')
