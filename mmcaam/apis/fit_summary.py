"""What ``fit`` and ``extend`` did and why, and the most honest figure that their data allows."""

from mmcaam.engine.run_directory import FINDINGS_FILE, MODEL_FILE
from mmcaam.structures.findings import Findings

from .assessment import Assessment
from .estimates import NOT_ESTIMATED, other_contexts
from .galleries import Contexts, repeat_galleries
from .intake import Intake
from .leaks import with_repeats
from .messages import counted, tell
from .predictor import Predictor
from .recipe_config import CONTEXT_STAGE, Job
from .reporting import Measurement, publish
from .spreadsheet import write_spreadsheet
from .suspects import SUSPECTS_FILE, Suspect, find_suspects

POINTER = 'For the accuracy in real use, run mmcaam evaluate on images from there.'
FLATTERING = f'Held-out images share the training backgrounds, which flatters a biased model most. {POINTER}'
SAME_COLLECTION = f'If the measured images share the training backgrounds, that flatters a model. {POINTER}'
# In order of preference: a part, what it is called, and what to bear in mind.
PARTS = {
    'test': ('test images', SAME_COLLECTION),
    'use': (
        'images of --val',
        'The run also made its choices on the images of --val, so they flatter it a little.',
    ),
    'val': ('validation images', SAME_COLLECTION),
    'held_out': ('held-out training images, in the training contexts', FLATTERING),
}


def summarize_fit(job: Job, intake: Intake) -> None:
    predictor, samples = Predictor.load(job.out / MODEL_FILE), intake.parts['train']
    findings = Findings.load(job.out / (CONTEXT_STAGE if job.recipe.fine_tune else '') / FINDINGS_FILE)
    folds = None if job.recipe.fine_tune else Assessment.of_folds(findings, samples)
    part = next((name for name in PARTS if intake.parts.get(name)), None)
    if part is None:
        assert folds is not None
        assessment, (what, caveat) = folds, PARTS['held_out']
    else:
        assessment, (what, caveat) = Assessment.of_model(predictor, intake.parts[part]), PARTS[part]
        if folds is not None:
            assessment = with_repeats(
                assessment, findings.features, findings.labels, findings.declared_groups
            )
    if job.recipe.fine_tune and job.previous:
        caveat += ' Only the classes in this data are measured.'
    elif assessment.samples and (missing := len(job.classes) - len(assessment.labels.unique())):
        caveat += f' The figures leave out {counted(missing, "class")}, for want of images to measure on.'

    held_out = assessment if part == 'held_out' else folds
    suspects = find_suspects(
        [*samples, *intake.parts.get('held_out', ())], held_out or assessment, job.classes
    )
    write_spreadsheet(job.out / SUSPECTS_FILE, [Suspect._fields, *suspects])
    notes = _explanation(job, predictor, findings, stated_contexts=all(sample.context for sample in samples))
    notes += _repeat_notes(findings, job.recipe.fine_tune)
    if suspects:
        notes.append(f'{SUSPECTS_FILE} ranks {counted(len(suspects), "doubtful label")}.')
    for note in notes:
        tell(note)
    elsewhere = NOT_ESTIMATED if folds is None else other_contexts(findings)
    repeats = repeat_galleries(samples, findings.repeats, job.classes)
    measurement = Measurement(assessment, what, caveat, held_out, elsewhere, repeats)
    contexts = Contexts(samples, findings.contexts[: len(samples)], findings.rarity[: len(samples)])
    title = f'{"Extended model" if job.previous else "Model"} in {job.out}'
    publish(job.out, title, predictor, measurement, contexts, notes, intake.skipped)
    tell(f'Model: {job.out / MODEL_FILE}')


def _repeat_notes(findings: Findings, fine_tuned: bool) -> list[str]:
    sizes = findings.repeats.bincount()
    if not len(sizes := sizes[sizes > 1]):
        return []
    handling = (
        'Fine-tuning holds images out without regard to them, which flatters the model.'
        if fine_tuned
        else 'Cross-validation keeps each set together.'
    )
    return [
        f'{int(sizes.sum()):,} training images are repeat shots or close look-alikes, in '
        f'{counted(len(sizes), "set")}. {handling} If you know the true groups, give them with --group-by.'
    ]


def _choice(job: Job, probe: dict, is_biased: bool) -> str:
    if job.chooses_strength:
        strength = '0 and no attention: the plain model' if probe['is_plain'] else f'{probe["strength"]:g}'
        return f'The images of --val chose strength {strength}.'
    if is_biased and not probe['is_plain']:
        reason = 'It uses one robust recipe, since held-out training images would favour a biased model.'
    else:
        winner = 'the plain model' if probe['is_plain'] else 'the recipe'
        reason = f'Cross-validation compared one robust recipe with the plain model, and chose {winner}.'
    return f'{reason} To choose for real use, give --val a sample from there.'


def _explanation(job: Job, predictor: Predictor, findings: Findings, stated_contexts: bool) -> list[str]:
    recipe, probe = job.recipe, predictor.file.probe
    strength = probe['strength'] if probe else job.strength
    prior = {'balanced': 'equally common', 'train': 'as common as in training'}.get(
        str(recipe.prior_for(job.classes)), 'as common as --prior says'
    )
    notes = [f'Method {recipe.method}, on a {"frozen" if probe else "fine-tuned"} backbone.']
    if probe and job.chooses_model:
        notes.append(_choice(job, probe, is_biased=stated_contexts or findings.shift != 0))
    if recipe.against_context and not (probe and probe['is_plain']):
        source = 'the context column' if probe and stated_contexts else 'the margins of the images'
        notes.append(
            f'Against misleading backgrounds, at strength {strength:g}: it attends to the object, and counts '
            f'an image more if its context is unusual for its class. Contexts come from {source}.'
        )
    if recipe.against_tail:
        alpha = probe['alpha'] if probe else float(predictor.model.head.chosen_alpha)
        how = 'logit adjustment' if probe and recipe.method == 'auto' else f'TDE with α = {alpha:.2f}'
        notes.append(f'Against unequal classes: {how}, for classes that are {prior}.')
    if job.previous:
        old = sum(job.previous_steps)
        way = (
            'were fitted again from their kept features' if probe else 'were kept by DDE and their exemplars'
        )
        notes.append(f'Old classes ({old}) {way}. New classes: {", ".join(job.classes[old:]) or "none"}.')
    return notes
