"""Long-tailed steps and their baselines, through real runs on folders of 3 + 2 + 2 classes."""

import json
import shutil
from statistics import fmean

import pytest
import torch
from torch.nn.functional import cross_entropy, normalize
from torch.testing import assert_close

from mmcaam.causal.last_layer import fit_offsets
from mmcaam.compat.checkpoints import read_checkpoint
from mmcaam.datasets import ImageFolder
from mmcaam.datasets.views.long_tail import tail_counts
from mmcaam.engine import extract_features
from mmcaam.engine.stage.protocol import Protocol
from mmcaam.structures.model_file import ModelFile
from support import (
    CONFIGS,
    STEPS,
    evaluate,
    metrics,
    on_cpu_only,
    refusal,
    same_weights,
    train,
    weights,
    write_folders,
)

SIZES = dict(a=5, b=104, c=2, d=24, e=30, f=5, g=21)
PIPELINE = [dict(type='LoadRGBImage'), dict(type='PackInputs')]
SHORT = """
incremental = dict(class_order='ordered', later=dict(train_cfg=dict(max_epochs=2)))
train_cfg = dict(max_epochs=2)
test_evaluator = [dict(type='Accuracy'), dict(type='BalancedAccuracy'), dict(type='ShotAccuracy')]
"""
TWO_STEPS = 'incremental.steps=[4,3]'
OURS = 'combined/tiny_tde_dde_cifar100lt_ordered'


def config_of(folder, base):
    write_folders(folder / 'train', SIZES)
    write_folders(folder / 'test', {name: 3 + number for number, name in enumerate(SIZES)}, first_seed=200)
    (folder / 'steps.py').write_text(STEPS.format(base=str(CONFIGS / f'{base}.py'), root=str(folder)))
    (folder / 'config.py').write_text(f"_base_ = './steps.py'{SHORT}")
    return folder / 'config.py'


def features_of(directory, config, names):
    """A step's model, and its features and labels of these classes' training images."""
    file = ModelFile.load(directory / 'model.pth')
    dataset, model = ImageFolder(str(config.parent / 'train'), pipeline=PIPELINE), file.build().eval()
    own = [dataset.CLASSES[label] for label in dataset.get_gt_labels()]
    rows = [row for row, name in enumerate(own) if name in names]
    return (
        model,
        extract_features(model, dataset).causal[rows],
        torch.tensor([names.index(own[row]) for row in rows]),
    )


@pytest.fixture(scope='module')
def ordered_run(tmp_path_factory):
    config = config_of(folder := tmp_path_factory.mktemp('ordered'), OURS)
    train(config, folder / 'run')
    return config, folder / 'run'


@pytest.fixture(scope='module')
def run_without_offsets(tmp_path_factory):
    config = config_of(folder := tmp_path_factory.mktemp('without_offsets'), OURS)
    hooks = "[hook for hook in _base_.custom_hooks if hook['type'] != 'RefitHook']"
    config.write_text(f'{config.read_text()}custom_hooks = {hooks}')
    train(config, folder / 'run')
    return config, folder / 'run'


def test_the_protocols_have_the_authors_order_and_sizes():
    order = Protocol([100], 'shuffled').labels_in_order([str(label) for label in range(100)])
    assert order[:6] + order[-3:] == [68, 56, 78, 8, 23, 84, 49, 57, 33]
    sizes = tail_counts(500, 100, 100)
    assert (sum(sizes), sizes[49], sizes[-1]) == (10847, 51, 5)


@pytest.mark.slow
def test_ordered_goes_from_the_largest_class_to_the_smallest(ordered_run):
    assert ModelFile.load(ordered_run[1] / 'model.pth').classes == list('bedgafc')


@pytest.mark.slow
def test_each_step_has_its_figures_by_shots_from_the_true_sizes(ordered_run, tmp_path):
    config, run = ordered_run
    rows = [row['by_class'] for row in json.loads((run / 'incremental.json').read_text())]
    # d, e and g keep 20 exemplars, and so does b, which still counts as many.
    assert [list(row)[1:] for row in rows] == [['many', 'medium'], *[['many', 'medium', 'few']] * 2]
    for row, step in zip(rows, map(metrics, (run / 'step_0', run / 'step_1', run)), strict=True):
        assert list(row.values()) == [
            step['accuracy/balanced'],
            *(step[f'shot/{key}'] for key in list(row)[1:]),
        ]
    assert metrics(run)['incremental/balanced_average'] == pytest.approx(
        fmean(row['balanced'] for row in rows)
    )
    assert evaluate(config, run / 'step_1/model.pth', tmp_path) == metrics(run / 'step_1')


@on_cpu_only
@pytest.mark.slow
def test_the_order_holds_when_the_learned_classes_images_are_gone(ordered_run, tmp_path):
    config = config_of(tmp_path, OURS)
    shutil.copytree(ordered_run[1] / 'step_0', tmp_path / 'run/step_0')
    for name in 'bed':
        shutil.rmtree(tmp_path / 'train' / name)
    train(config, tmp_path / 'run', flags=['--resume'])
    assert same_weights(tmp_path / 'run', ordered_run[1])


@on_cpu_only
@pytest.mark.slow
@torch.no_grad()
def test_the_offsets_give_each_class_its_share_and_leave_training_alone(ordered_run, run_without_offsets):
    model, features, labels = features_of(ordered_run[1] / 'step_0', ordered_run[0], 'bed')
    chances = model.head.layer(features).softmax(1)
    shares = torch.stack([chances[labels == label].mean(0) for label in range(3)]).mean(0)
    assert_close(shares, torch.full((3,), 1 / 3), atol=2e-3, rtol=0)

    ours, plain = weights(ordered_run[1]), weights(run_without_offsets[1])
    changed = {key for key in ours if not torch.equal(ours[key], plain[key])}
    assert changed - {'head.chosen_alpha'} == {'head.layer.bias'}


def test_offsets_are_the_log_ratio_of_the_priors_where_logits_know_nothing():
    labels, prior = torch.tensor([0] * 90 + [1] * 9 + [2]), torch.tensor([0.2, 0.3, 0.5])
    logits = torch.tensor([0.9, 0.09, 0.01]).log().expand(100, 3)
    assert_close((logits + fit_offsets(logits, labels, prior)).softmax(1)[0], prior, atol=1e-3, rtol=0)


@pytest.mark.slow
@torch.no_grad()
def test_the_fitted_alpha_has_the_lowest_risk_over_classes(run_without_offsets):
    config, run = run_without_offsets
    model, features, labels = features_of(run / 'step_0', config, 'bed')

    def risk(alpha):
        logits = model.head.counterfactual_logits(features, alpha)
        return sum(cross_entropy(logits[labels == label], labels[labels == label]) for label in range(3))

    assert model.head.chosen_alpha.item() == pytest.approx(min(torch.arange(41) / 10, key=risk).item())
    assert model.head.chosen_alpha > 0


@pytest.mark.slow
def test_weight_scaling_follows_the_authors_optimiser(tmp_path, monkeypatch):
    config, batches = config_of(tmp_path, 'baselines/tiny_lucir_lws_cifar100lt_ordered'), []
    draw = torch.multinomial
    monkeypatch.setattr(
        torch, 'multinomial', lambda *args, **kwargs: batches.append(draw(*args, **kwargs)) or batches[-1]
    )
    train(config, run := tmp_path / 'run', TWO_STEPS, 'custom_hooks.1.epochs=3')
    model, features, labels = features_of(run / 'step_0', config, 'bedg')
    layer, factors = model.head.layer, torch.ones(4, requires_grad=True)
    trained = read_checkpoint(run / 'step_0/epoch_2.pth')['state_dict']
    layer.load_state_dict({key: trained[f'head.layer.{key}'] for key in layer.state_dict()})
    groups = [dict(params=layer.parameters()), dict(params=[factors], lr=0.01)]
    optimizer = torch.optim.SGD(groups, lr=0.1, momentum=0.9, weight_decay=5e-4)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, len(batches[0].split(128)))
    for rows in batches[0].split(128):
        optimizer.zero_grad()
        cross_entropy(factors * layer(features[rows]), labels[rows]).backward()
        optimizer.step()
        schedule.step()
    first, last = weights(run / 'step_0'), weights(run)
    fitted = [first[f'head.{key}'] for key in ('factors', 'layer.weight', 'layer.scale')]
    assert_close(fitted, [factors, layer.weight, layer.scale], atol=1e-4, rtol=1e-4)
    assert torch.equal(last['head.layer.weight'][:4], first['head.layer.weight'])
    assert (last['head.factors'][:4] != first['head.factors']).all()


@pytest.mark.slow
def test_gpa_starts_new_classes_at_their_unit_means(tmp_path):
    config = config_of(tmp_path, 'baselines/tiny_reweighting_gpa_cifar100lt_ordered')
    train(config, run := tmp_path / 'run', TWO_STEPS, 'incremental.later.lr_factor=0')
    _, features, labels = features_of(run / 'step_0', config, 'afc')
    means = torch.stack([features[labels == label].mean(0) for label in range(3)])
    assert_close(weights(run)['head.layer.weight'][4:], normalize(means))
    assert_close(weights(run)['head.layer.bias'][4:], -(torch.tensor([5, 5, 2]) / 4).log())


@on_cpu_only
@pytest.mark.slow
def test_reweighting_with_gpa_keeps_the_old_weights_and_resumes_exactly(tmp_path):
    config = config_of(tmp_path, 'baselines/tiny_reweighting_gpa_cifar100lt_ordered')
    train(config, run := tmp_path / 'run', TWO_STEPS)
    for key in ('head.layer.weight', 'head.layer.bias'):
        assert torch.equal(weights(run)[key][:4], weights(run / 'step_0')[key])
    assert weights(run)['losses.classify.seen_counts'].tolist() == sorted(SIZES.values(), reverse=True)
    shutil.copytree(run / 'step_0', tmp_path / 'again/step_0')
    shutil.copy(run / 'epoch_1.pth', tmp_path / 'again')
    train(config, tmp_path / 'again', TWO_STEPS, flags=['--resume', str(tmp_path / 'again/epoch_1.pth')])
    assert same_weights(tmp_path / 'again', run)


@pytest.mark.slow
def test_ewc_holds_the_weights_that_have_information(tmp_path):
    config, drifts = config_of(tmp_path, 'baselines/tiny_ewc_cifar100'), []
    # The last is far more than SGD can follow.
    for weight in (0, 2000, 10**9):
        train(
            config,
            run := tmp_path / str(weight),
            TWO_STEPS,
            'memory.images=20',
            'incremental.later.train_cfg.max_epochs=15',
            f'model.losses.elastic.loss_weight={weight}',
        )
        first, last = (ModelFile.load(folder / 'model.pth') for folder in (run / 'step_0', run))
        fisher = {f'backbone.{name}': own for name, own in first.memory['content'].items()}
        drifts.append(
            sum(
                (own * (last.state_dict[key] - first.state_dict[key]) ** 2).sum()
                for key, own in fisher.items()
            )
        )
    assert max(drifts[1:]) < 0.8 * drifts[0]
    summed = last.memory['content']
    assert all((summed[name] >= own).all() for name, own in first.memory['content'].items())


@pytest.mark.slow
def test_the_information_is_the_expected_square_of_one_images_gradient(tmp_path):
    config = config_of(tmp_path, 'baselines/tiny_ewc_cifar100')
    train(config, run := tmp_path / 'run', 'incremental.steps=[7]', 'optim_wrapper.optimizer.lr=0.001')
    model, features, _ = features_of(run, config, 'abcdefg')
    # The last block's bias moves a feature where its ReLU is open, so this bounds its information from above.
    chances, weight = model.head((features,)).softmax(1).detach(), model.head.layer.weight.detach()
    bound = (chances @ weight**2 - (chances @ weight) ** 2).mean(0).sum()
    information = ModelFile.load(run / 'model.pth').memory['content']['stages.2.0.bn2.bias'].sum()
    assert 0.15 * bound < information < bound


@pytest.mark.slow
def test_foster_boosts_a_frozen_network_and_ends_at_the_old_size(tmp_path):
    config = config_of(tmp_path, 'dde/tiny_foster_dde_cifar100')
    train(
        config, run := tmp_path / 'run', TWO_STEPS, 'incremental.later.stages.boosting.train_cfg.max_epochs=2'
    )
    first, boosted, last = map(weights, (run / 'step_0', run / 'boosting', run))
    assert not (run / 'step_0/boosting').exists()
    assert first.keys() == last.keys()
    for key in filter(lambda key: key.startswith('backbone.'), first):
        assert torch.equal(boosted[key.replace('.', '.frozen.', 1)], first[key])
        assert not torch.equal(boosted[key.replace('.', '.trained.', 1)], first[key])
    assert 'prediction_bank' in read_checkpoint(run / 'boosting/epoch_2.pth')

    # The compression learns from the boosted model, and not from the labels.
    shutil.copytree(run / 'step_0', tmp_path / 'other/step_0')
    train(
        config,
        tmp_path / 'other',
        TWO_STEPS,
        'incremental.later.stages.boosting.train_cfg.max_epochs=1',
        flags=['--resume'],
    )
    assert not torch.equal(weights(tmp_path / 'other')['head.layer.weight'], last['head.layer.weight'])


@pytest.mark.parametrize(
    ('base', 'option', 'message'),
    [
        (OURS, 'incremental.class_order=sorted', "'ordered' or 'shuffled'"),
        (OURS, 'memory.per_class=0', 'OffsetRefit needs an exemplar'),
        (OURS, 'memory.type=FeatureMemory', 'OffsetRefit needs an exemplar'),
        ('combined/tiny_tde_dde_fish_shuffled', 'memory.per_class=0', 'FittedAlphaHook needs an exemplar'),
        ('baselines/tiny_lucir_lws_cifar100lt_ordered', 'model.head.type=PlainHead', 'ScaledHead'),
        (
            'baselines/tiny_reweighting_cifar100lt_ordered',
            'model.head.layer.bias=False',
            'LinearLayer with bias',
        ),
        ('baselines/tiny_lucir_gpa_cifar100lt_ordered', 'custom_hooks=[]', 'PrototypeAlignmentHook'),
        ('baselines/tiny_ewc_cifar100', 'memory.type=MeanMemory', 'FisherMemory'),
        ('baselines/tiny_foster_cifar100', 'incremental.later.stages=None', 'earlier stage'),
    ],
)
def test_what_cannot_work_is_refused_before_training(tmp_path, base, option, message):
    assert message in refusal(config_of(tmp_path, base), tmp_path, option)
