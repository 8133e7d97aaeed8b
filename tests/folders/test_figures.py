"""Whether what fit and evaluate report can be believed."""

import csv
import shutil
from dataclasses import replace

import pytest
import torch
from PIL import Image

import mmcaam
from folder_support import SIZE, command, picture, write_classes
from mmcaam.apis.estimates import other_contexts
from mmcaam.apis.predictor import Predictor
from mmcaam.apis.unknown import is_unknown, tells_unknown
from mmcaam.engine.features.validation import Validation
from mmcaam.engine.probing.fitting import ProbeSettings, fit_probe
from mmcaam.models import PlainHead
from mmcaam.models.necks import ObjectPooling
from mmcaam.structures import Features
from mmcaam.structures.feature_rows import FeatureRows
from mmcaam.structures.model_file import ModelFile
from support import ROOT, metrics

LABELS = torch.arange(240) % 3
RELEASED = ROOT / 'tests/released/format_1/fitted/model.pth'


def features(signal, labels=LABELS):
    return signal * torch.eye(3, 64)[labels] + torch.randn(len(labels), 64)


def probed(causal, mixed, validation=None, **fields):
    """Fit a head on rows of ``LABELS``, and return whether it is plain, and the findings."""
    model = torch.nn.ModuleDict(dict(neck=ObjectPooling('auto'), head=PlainHead(64, 3)))
    model.backbone = torch.nn.Identity()
    model.with_neck = True
    content = dict(causal=causal, confounder=features(0), mixed=mixed, labels=LABELS)
    content['backdrops'] = torch.zeros(240, 13)
    content |= dict(contexts=torch.full((240,), -1), identities=torch.arange(240)) | fields
    arguments = torch.ones(3) / 3, [80] * 3, ProbeSettings(), torch.Generator().manual_seed(0), validation
    fit = fit_probe(model, FeatureRows.of_content(content), *arguments)
    assert fit.entry['is_plain'] == model.neck.is_plain
    return fit.entry['is_plain'], fit.findings


@pytest.mark.parametrize('plain_is_better', [True, False])
def test_the_better_of_plain_and_robust_is_kept(plain_is_better):
    signals = (1.5, 3) if plain_is_better else (3, 1.5)
    assert probed(*map(features, signals))[0] == plain_is_better
    # Validation images overrule the training ones.
    causal, mixed = map(features, signals)
    validation = Validation(Features(causal, causal, mixed), LABELS, torch.ones(3), torch.ones(3), 'cpu')
    assert probed(features(3), features(3), validation)[0] == plain_is_better


def test_no_fold_parts_a_group_whether_stated_or_found():
    objects = torch.arange(240) % 60
    shots = features(0, LABELS[:60])[objects] + 0.2 * torch.randn(240, 64)

    def accuracy(groups):
        return (probed(shots, shots, groups=groups)[1].predicted == LABELS).float().mean()

    assert accuracy(torch.arange(240)) > 0.9
    assert accuracy(objects) == accuracy(torch.full((240,), -1)) < 0.5


def test_other_contexts_are_simulated_only_where_backgrounds_give_classes_away():
    rows = torch.nn.functional.normalize(features(5))

    def figures(tie):
        backdrops = 20 * (tie * LABELS[:, None] + torch.rand(240, 13))
        findings = probed(rows, rows, confounder=1.8 * rows, backdrops=backdrops)[1]
        return 100 * (findings.predicted == LABELS).double().mean().item(), other_contexts(findings)

    held_out, (clean, _) = figures(0)
    assert clean.value == pytest.approx(held_out)
    held_out, (biased, basis) = figures(1)
    assert biased.low < biased.value < biased.high < held_out - 10
    assert 'simulated' in basis


def test_stated_rare_contexts_are_measured():
    is_rare = torch.arange(240) >= 195
    rows = features(8 * ~is_rare[:, None])
    estimate, basis = other_contexts(probed(rows, rows, contexts=is_rare.long())[1])
    assert estimate.value < 60
    assert 'measured on 45' in basis


def test_too_few_images_give_no_figure_for_other_contexts(backbone, tmp_path, capsys):
    data = write_classes(tmp_path / 'data', dict(red=9, blue=9, green=9))
    mmcaam.fit(data, tmp_path / 'run', backbone=backbone, image_size=SIZE)
    assert 'too little to go on' in capsys.readouterr().out
    assert not any(key.startswith('other_contexts') for key in metrics(tmp_path / 'run'))


def test_evaluate_says_when_it_gets_training_images(fitted, tmp_path, capsys):
    model = shutil.copy(fitted, tmp_path / 'model.pth')
    shutil.copy(fitted.with_name('memory.pth'), tmp_path)
    data = shutil.copytree(fitted.parent / 'test', tmp_path / 'data')
    command('evaluate', model, data, '--out', tmp_path / 'new')
    assert 'was trained on' not in capsys.readouterr().out
    shutil.copy(fitted.parent / 'train/red/3.png', data / 'red/renamed.png')
    command('evaluate', model, data, '--out', tmp_path / 'mixed')
    assert 'was trained on 1 of these 19 images' in capsys.readouterr().out


def test_suspects_are_ranked_and_their_corrections_fed_back(backbone, tmp_path):
    data = write_classes(tmp_path / 'data', dict(red=12, blue=12))
    picture('blue', 99).save(data / 'red/flipped.png')
    shutil.copy(data / 'red/0.png', data / 'blue/twice.png')
    model = mmcaam.fit(data, tmp_path / 'run', backbone=backbone, image_size=SIZE)
    rows = list(csv.DictReader((tmp_path / 'run/suspects.csv').read_text().splitlines()))
    assert list(rows[0]) == ['path', 'label', 'likelier', 'score', 'reason']
    assert [(row['path'], row['likelier']) for row in rows[:3]] == [
        (str(data / 'blue/twice.png'), 'red'),
        (str(data / 'red/0.png'), 'red'),
        (str(data / 'red/flipped.png'), 'blue'),
    ]
    assert 'also labelled red' in rows[0]['reason']

    with (tmp_path / 'corrected.csv').open('w') as file:
        csv.writer(file).writerows(
            [rows[0], *((row | dict(label=row['likelier'])).values() for row in rows[:3])]
        )
    corrected = mmcaam.extend(model, tmp_path / 'corrected.csv', tmp_path / 'again')
    assert ModelFile.load(corrected).class_counts == [13, 13]
    assert len((tmp_path / 'again/suspects.csv').read_text().splitlines()) == 1


def test_an_image_like_no_class_is_unknown(fitted, tmp_path):
    Image.new('RGB', (SIZE, SIZE), 'cyan').save(tmp_path / 'cyan.png')
    predictor = Predictor.load(fitted)
    ((_, pictures),) = predictor.batches([tmp_path / 'cyan.png', *fitted.parent.glob('test/red/*')], '')
    assert is_unknown(predictor.file, predictor.features(pictures)).tolist() == [True] + [False] * 6


def test_a_model_that_chose_plain_answers_as_the_plain_one(fitted):
    file = ModelFile.load(fitted)
    state = file.state_dict | {f'head.layer.{key}': value for key, value in file.probe['plain'].items()}
    model = replace(file, state_dict=state | {'neck.is_plain': torch.tensor(True)}).build()
    images = torch.randn(2, 3, SIZE, SIZE)
    expected = torch.nn.functional.linear(model.backbone(images)[-1], **file.probe['plain'])
    assert torch.allclose(model(images), expected)


def test_extend_pools_as_a_released_model_did(tmp_path):
    extended = mmcaam.extend(RELEASED, write_classes(tmp_path / 'new', dict(green=4)), tmp_path / 'run')
    assert ModelFile.load(extended).model['neck']['mean_share'] == 0
    assert tells_unknown(ModelFile.load(extended))
    assert not tells_unknown(ModelFile.load(RELEASED))
