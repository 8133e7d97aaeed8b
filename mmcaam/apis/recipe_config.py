"""The config that ``fit`` and ``extend`` write."""

import os
from dataclasses import asdict, dataclass
from pathlib import Path
from pprint import pformat
from typing import Any

import torch

from mmcaam.causal.probe import WEAK_C
from mmcaam.datasets.transforms.resizing import decoding_edge
from mmcaam.structures.model_file import ModelFile

from .backbones import Backbone
from .recipe import Recipe

CONFIG_FILE, TRAIN_LIST, VAL_LIST = 'config.py', 'train.json', 'val.json'
CONTEXT_STAGE = 'context'
FOLDER_VARIABLE = 'run_folder'
# RankedSearch's exponent at strength 1.
RARITY_EXPONENT = 0.8
# ObjectPooling's on a frozen backbone.
MEAN_SHARE = 0.5


@dataclass(frozen=True)
class Job:
    """One run of a recipe.

    Attributes:
        classes: All the classes, the previous model's first.
        validates: Whether there is a ``VAL_LIST``.
        previous, previous_steps: In ``extend``, the model, and the classes that each earlier run brought.
    """

    recipe: Recipe
    backbone: Backbone
    classes: list[str]
    out: Path
    seed: int
    validates: bool
    previous: Path | None = None
    previous_steps: tuple[int, ...] = ()

    @property
    def chooses_model(self) -> bool:
        return self.recipe.method == 'auto' and self.recipe.strength is None and not self.recipe.fine_tune

    @property
    def chooses_strength(self) -> bool:
        return self.chooses_model and self.validates

    @property
    def strength(self) -> float:
        return float(self.recipe.against_context) if self.recipe.strength is None else self.recipe.strength


class _Variable(str):
    def __repr__(self) -> str:
        return str(self)


def config_text(job: Job) -> str:
    """Return the config's source. The user's class names stay out of it, and are in the lists."""
    settings = _common(job)
    (_fine_tuned if job.recipe.fine_tune else _frozen)(job, settings)
    base = f'mmcaam::_base_/recipes/{"fine_tuned" if job.recipe.fine_tune else "frozen"}.py'
    lines = [f'{key} = {pformat(value, sort_dicts=False, width=100)}' for key, value in settings.items()]
    # mmengine would take a doubled brace in a path for one of its placeholders.
    return '\n'.join(
        [f'_base_ = {base!r}', '', f'{FOLDER_VARIABLE} = {str(job.out.absolute())!r}', *lines, '']
    ).replace('{{', '{\\x7b')


def _common(job: Job) -> dict[str, Any]:
    backbone, recipe = job.backbone, job.recipe
    load = dict(type='LoadRGBImage', min_edge=decoding_edge(backbone.size))
    pipeline = [load, dict(type='SmoothResize', size=backbone.size), dict(type='PackInputs')]
    # On a CPU, workers would only take cores from the network.
    workers = min(os.cpu_count() or 1, 8) if torch.cuda.is_available() else 0

    def loader(name: str) -> dict:
        dataset = dict(
            type='BaseDataset', data_root=_Variable(FOLDER_VARIABLE), ann_file=name, pipeline=pipeline
        )
        return dict(dataset=dataset, num_workers=workers)

    prior = recipe.prior and recipe.prior_for(job.classes)
    settings: dict[str, Any] = dict(
        fit_recipe=asdict(recipe) | dict(prior=prior),
        randomness=dict(seed=job.seed),
        model=dict(
            backbone=backbone.config,
            neck=dict(stream='causal' if recipe.against_context else 'mixed'),
            head=dict(in_channels=backbone.channels),
        ),
        data_preprocessor=dict(mean=backbone.mean, std=backbone.std),
        test_pipeline=pipeline,
        train_dataloader=loader(TRAIN_LIST),
    )
    if job.validates:
        val_dataloader = dict(
            loader(VAL_LIST), batch_size=8, sampler=dict(type='DefaultSampler', shuffle=False)
        )
        settings |= dict(val_dataloader=val_dataloader, val_cfg={}, val_evaluator=dict(type='Accuracy'))
    return settings


def _frozen(job: Job, settings: dict[str, Any]) -> None:
    hook = dict(
        type='ProbeHook',
        strength='auto' if job.chooses_strength else job.strength,
        prior=job.recipe.prior_for(job.classes),
    )
    # New features must be pooled as the kept ones were.
    earlier = ModelFile.load(job.previous).model['neck'] if job.previous else dict(mean_share=MEAN_SHARE)
    settings['model']['neck']['mean_share'] = earlier.get('mean_share', 0.0)
    if job.chooses_model:
        settings['model']['neck']['stream'] = 'auto'
    if 'tde' in job.recipe.method:
        settings['model']['head'] |= dict(type='TDEHead', layer=dict(type='LinearLayer'), alpha='auto')
    previous = job.previous and str(job.previous)
    settings['memory'] = dict(type='FeatureMemory', per_class=job.recipe.kept, previous=previous)
    settings['custom_hooks'] = [hook]


def _fine_tuned(job: Job, settings: dict[str, Any]) -> None:
    recipe, model, prior = job.recipe, settings['model'], job.recipe.prior_for(job.classes)
    load, _, pack = settings['test_pipeline']
    crop = dict(
        type='RandomResizedCrop', scale=job.backbone.size, crop_ratio_range=(0.6, 1.0), backend='pillow'
    )
    settings['train_dataloader']['dataset']['pipeline'] = [
        load,
        crop,
        dict(type='RandomFlip', prob=0.5),
        pack,
    ]
    if recipe.epochs:
        settings['train_cfg'] = dict(max_epochs=recipe.epochs)
    if torch.cuda.is_available():
        settings['optim_wrapper'] = dict(type='AmpOptimWrapper')
    settings['incremental'] = dict(
        steps=[*job.previous_steps, len(job.classes) - sum(job.previous_steps)],
        exemplars_per_class=recipe.kept,
        exemplar_edge=round(job.backbone.size * 8 / 7),
        previous=job.previous and str(job.previous),
    )
    first_stage = dict(
        model=dict(head=dict(type='PlainHead', in_channels=job.backbone.channels)),
        custom_hooks=[dict(type='ProbeHook', strength=0, c=WEAK_C)],
    )
    settings['stages'] = {CONTEXT_STAGE: first_stage}

    hooks = [dict(type='ImprintHook', pretrained=True), dict(type='DDEHook'), dict(type='ProgressHook')]
    if recipe.against_context:
        model['head'] |= dict(type='InvariantTDEHead', with_mixed=False)
        model['losses'] = dict(
            classify=dict(base=dict(type='SplitRiskTerm', loss_weight=1 / 4)),
            variance=dict(type='WeightVarianceTerm', loss_weight=5e4),
        )
        settings['train_dataloader']['sampler'] = dict(type='SplitSampler')
        search = dict(type='RankedSearch', exponent=RARITY_EXPONENT * job.strength)
        hooks.append(dict(type='PartitionHook', search=search))
    # Later, α is fitted on the exemplars, since only they still have every class.
    if recipe.against_tail and not job.previous:
        hooks.append(dict(type='AlphaHook', prior=prior))
    settings['custom_hooks'] = [*hooks, dict(type='CalibrationHook', prior=prior)]
