"""``fit`` and ``extend``: they write a config, train it as any other, and report on the model."""

from dataclasses import replace
from pathlib import Path

from mmcaam.compat.checkpoint_hook import POINTER
from mmcaam.datasets.collections.reading import Reading
from mmcaam.datasets.paths import user_path
from mmcaam.engine.run_directory import METRICS_FILE, MODEL_FILE
from mmcaam.structures.model_file import ModelFile
from mmcaam.utils.errors import UserError, require_count, require_range
from mmcaam.utils.files import write_text_atomically

from .backbones import Backbone, backbone_of, find_backbone
from .configs import build_runner, load_config
from .fit_summary import summarize_fit
from .intake import Intake, take_in
from .messages import counted, tell
from .outputs import REPORT_FILE, check_folder, writing_to
from .recipe import DEFAULT_BACKBONE, NamedPrior, Recipe, parse_prior
from .recipe_config import CONFIG_FILE, FOLDER_VARIABLE, TRAIN_LIST, VAL_LIST, Job, config_text
from .suspects import SUSPECTS_FILE

HELD_OUT_SHARE = 0.15
# One for each of CaaM's splits.
FEWEST_TO_FINE_TUNE = 4
RUN_FILES = (MODEL_FILE, CONFIG_FILE, TRAIN_LIST, VAL_LIST, METRICS_FILE, REPORT_FILE, SUSPECTS_FILE, POINTER)


def fit(
    data: str | Path,
    out: str | Path,
    *,
    val: str | Path | None = None,
    method: str = 'auto',
    strength: float | None = None,
    backbone: str | Path = DEFAULT_BACKBONE,
    image_size: int | None = None,
    fine_tune: bool = False,
    prior: NamedPrior | None = None,
    exemplars: int | None = None,
    epochs: int | None = None,
    seed: int = 0,
    resume: bool = False,
    images: str | Path | None = None,
    path_column: str | None = None,
    label_column: str | None = None,
    encoding: str | None = None,
    group_by: str | None = None,
) -> Path:
    """Train on a folder or a CSV list, and return the path of ``model.pth``.

    The arguments are the flags of ``mmcaam fit``. ``prior`` may also be a dict of counts by class.
    """
    recipe = Recipe(method, strength, parse_prior(prior), fine_tune, exemplars, epochs)
    if image_size is not None:
        require_range('--image-size', image_size, 16, 1024)
    out = _checked_out(out, seed, resume)
    intake = take_in(data, val, [], Reading(images, path_column, label_column, encoding, group_by), out)
    recipe.prior_for(intake.classes)
    return _run(intake, recipe, find_backbone(str(backbone), image_size), out, seed, resume)


def extend(
    model: str | Path,
    data: str | Path,
    out: str | Path,
    *,
    val: str | Path | None = None,
    prior: NamedPrior | None = None,
    exemplars: int | None = None,
    epochs: int | None = None,
    seed: int = 0,
    resume: bool = False,
    images: str | Path | None = None,
    path_column: str | None = None,
    label_column: str | None = None,
    encoding: str | None = None,
    group_by: str | None = None,
) -> Path:
    """Give a model from ``fit`` new classes or more images, and return the path of the new ``model.pth``.

    The arguments are the flags of ``mmcaam extend``. Those left out stay as they were in ``fit``.
    """
    path = user_path(model).resolve()
    file = ModelFile.load(path)
    if file.recipe is None:
        raise UserError(
            f'{model} was trained from a config, and extend takes a model from mmcaam fit.\n'
            'Add a step to its config with incremental.previous, or give it to fit as --backbone.'
        )
    recipe = Recipe.stored_in(file)
    if recipe.fine_tune:
        file.require_own_classes(model, 'trained further')
    if file.probe and not file.memory:
        raise UserError(
            f'{model} was fitted with --exemplars 0 and keeps no features. Fit on all the images.'
        )
    if prior is not None and recipe.fine_tune:
        raise UserError('Extending a fine-tuned model aims at balanced classes. Leave --prior out.')
    changes = dict(prior=parse_prior(prior), exemplars=exemplars, epochs=epochs)
    recipe = replace(recipe, **{key: value for key, value in changes.items() if value is not None})  # type: ignore[arg-type]
    if recipe.fine_tune:
        recipe = replace(recipe, prior=None)
    elif file.probe and not val and recipe.against_context and file.probe['strength'] != 1:
        # It may have been chosen on a sample from real use.
        recipe = replace(recipe, strength=file.probe['strength'])
    out = _checked_out(out, seed, resume)
    if path == (out / MODEL_FILE).resolve():
        raise UserError(f'This would overwrite {model}, its own start. Give another --out.')
    intake = take_in(
        data, val, file.classes, Reading(images, path_column, label_column, encoding, group_by), out
    )
    recipe.prior_for(intake.classes)
    steps = file.incremental['steps'] if file.incremental else [len(file.classes)]
    return _run(intake, recipe, backbone_of(file, path), out, seed, resume, path, tuple(steps))


def _checked_out(out: str | Path, seed: int, resume: bool) -> Path:
    require_count('--seed', seed, minimum=0)
    require_range('--seed', seed, 0, 2**32 - 1)
    resumes = resume and (user_path(out) / TRAIN_LIST).exists()
    return check_folder(out, () if resumes else RUN_FILES, ', or continue that run with --resume')


def _run(
    intake: Intake,
    recipe: Recipe,
    backbone: Backbone,
    out: Path,
    seed: int,
    resume: bool,
    previous: Path | None = None,
    previous_steps: tuple[int, ...] = (),
) -> Path:
    images = counted(len(intake.parts['train']), 'training image')
    tell(f'Found {images}. The model gets {len(intake.classes)} classes.')
    if recipe.epochs and not recipe.fine_tune:
        tell("--epochs has no effect: a frozen backbone's classifier is fitted until it converges.")
    validation = _validation_part(intake, recipe, seed)
    if recipe.fine_tune and not previous and len(intake.parts['train']) < FEWEST_TO_FINE_TUNE:
        raise UserError('There are too few images to fine-tune on. Add some, or leave --fine-tune out.')
    job = Job(recipe, backbone, intake.classes, out, seed, bool(validation), previous, previous_steps)
    files = {TRAIN_LIST: intake.annotations('train'), CONFIG_FILE: config_text(job)}
    if validation:
        files[VAL_LIST] = intake.annotations(validation)
    _write_unless_different(out, files)

    cfg = load_config(out / CONFIG_FILE, work_dir=out)
    cfg.resume = 'auto' if resume else False
    build_runner(cfg).train()
    summarize_fit(job, intake)
    return out / MODEL_FILE


def _validation_part(intake: Intake, recipe: Recipe, seed: int) -> str | None:
    """Return the part on which the run makes its choices. A frozen backbone cross-validates instead."""
    if intake.parts['use']:
        return 'use'
    if not recipe.fine_tune:
        return None
    if intake.parts['val']:
        return 'val'
    intake.parts['held_out'] = intake.hold_out(HELD_OUT_SHARE, seed)
    if not intake.parts['held_out']:
        raise UserError('Fine-tuning holds images out, and no class has two. Add images, or give --val.')
    return 'held_out'


def _write_unless_different(out: Path, files: dict[str, str]) -> None:
    """Write the lists and the config, which in a resumed run must be as they were, wherever it now lies."""
    for name, text in files.items():
        if (out / name).exists() and _placeless((out / name).read_text(encoding='utf-8')) != _placeless(text):
            what = 'settings' if name == CONFIG_FILE else 'images'
            raise UserError(
                f'{out} holds a run with other {what}. Repeat its command, or give another --out.'
            )
    with writing_to(out):
        for name, text in files.items():
            write_text_atomically(out / name, text)


def _placeless(text: str) -> list[str]:
    return [line for line in text.splitlines() if not line.startswith(FOLDER_VARIABLE)]
