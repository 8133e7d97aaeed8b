"""What ``fit`` and ``extend`` did and why, and the most honest figure that their data allows."""

from mmcaam.engine.run_directory import FINDINGS_FILE, MODEL_FILE
from mmcaam.structures.findings import Findings

from .assessment import Assessment
from .intake import Intake
from .messages import tell
from .predictor import Predictor
from .recipe_config import CONTEXT_STAGE, Job
from .reporting import Contexts, Measurement, publish

POINTER = 'For the accuracy in real use, run mmcaam evaluate on images from there.'
FLATTERING = (
    f'These share their backgrounds with the training images, which flatters a biased model most. {POINTER}'
)
SAME_COLLECTION = (
    f'If these share their backgrounds with the training images, that flatters a model. {POINTER}'
)
# In order of preference: a part, what it is called, and what to bear in mind.
PARTS = {
    'test': ('test images', SAME_COLLECTION),
    'use': ('images of --val', 'The run also made its choices on these, so they flatter it a little.'),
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
    if job.recipe.fine_tune and job.previous:
        caveat += ' Only the classes in this data are measured.'

    notes = _explanation(job, predictor, stated_contexts=all(sample.context for sample in samples))
    for note in notes:
        tell(note)
    held_out = assessment if part == 'held_out' else folds
    measurement = Measurement(assessment, what, caveat, held_out)
    contexts = Contexts(samples, findings.contexts[: len(samples)], findings.rarity[: len(samples)])
    title = f'{"Extended model" if job.previous else "Model"} in {job.out}'
    publish(job.out, title, predictor, measurement, contexts, notes, intake.skipped)
    tell(f'Model: {job.out / MODEL_FILE}')


def _explanation(job: Job, predictor: Predictor, stated_contexts: bool) -> list[str]:
    recipe, probe = job.recipe, predictor.file.probe
    strength = probe['strength'] if probe else job.strength
    prior = {'balanced': 'equally common', 'train': 'as common as in training'}.get(
        str(recipe.prior_for(job.classes)), 'as common as --prior says'
    )
    notes = [f'Method {recipe.method}, on a {"frozen" if probe else "fine-tuned"} backbone.']
    if job.chooses_strength:
        notes.append(f'The images of --val chose strength {strength:g}.')
    elif recipe.method == 'auto' and recipe.strength is None:
        notes.append(
            'It uses one robust recipe, since held-out training images would favour a biased model.'
            + ' To let it choose, give --val a sample from real use.' * bool(probe)
        )
    if recipe.against_context:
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
