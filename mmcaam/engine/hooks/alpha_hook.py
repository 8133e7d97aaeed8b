from collections.abc import Sequence
from functools import partial
from typing import Any

from mmengine.dist import is_main_process
from mmpretrain.registry import HOOKS

from mmcaam.evaluation.class_accuracy import shot_accuracies
from mmcaam.models.heads.counterfactual_head import CounterfactualHead
from mmcaam.utils.errors import UserError
from mmcaam.visualization.alpha_curve import plot_alpha_curve

from ..features.validation import Validation
from ..run_directory import ALPHA_PLOT
from ..strategies.class_prior import Prior, class_prior
from .stage_hook import CheckedHook, StagePlan


@HOOKS.register_module()
class AlphaHook(CheckedHook):
    """Chooses ``TDEHead``'s α on validation data, and plots accuracy against it.

    It does so before each validation, after training and in ``tools/test.py``. The head uses the choice if
    it has ``alpha='auto'``.

    Args:
        prior: The class balance expected in use: ``balanced``, ``train``, or a count for each class, as a
            list or by name.
        alphas: The values to try beside 0. By default 0.1 to 4.
    """

    # After EMAHook has put its averages in place.
    priority = 'LOW'

    def __init__(self, prior: Prior = 'balanced', alphas: Sequence[float] | None = None) -> None:
        alphas = [tenths / 10 for tenths in range(41)] if alphas is None else alphas
        if not isinstance(alphas, list | tuple) or not all(
            isinstance(a, int | float) and a >= 0 for a in alphas
        ):
            raise UserError(f'alphas of AlphaHook is {alphas!r}, but must be a list of numbers, 0 or more.')
        self.prior = prior
        self.alphas = sorted({0.0, *alphas})

    def check(self, plan: StagePlan) -> None:
        head = plan.model.head
        if not isinstance(head, CounterfactualHead):
            raise UserError(
                f'AlphaHook needs a TDEHead, but model.head is a {type(head).__name__}. Change one.'
            )
        # A test can do with the α that training stored.
        if head.alpha == 'auto' and plan.trains and not plan.data.cfg.get('val_dataloader'):
            raise UserError(
                'AlphaHook chooses α on validation data, and there is none.\n'
                'Add a val_dataloader and train without --no-validate, or set model.head.alpha to a number.'
            )
        class_prior(self.prior, plan.data.classes, plan.data.class_counts)

    def before_val_epoch(self, runner: Any) -> None:
        self.finish_model(runner)

    def finish_model(self, runner: Any) -> None:
        if not runner.cfg.get('val_dataloader'):
            return
        head, counts = runner.bare_model.head, runner.data.class_counts
        validation = Validation(runner, class_prior(self.prior, runner.data.classes, counts))
        hits = validation.hits(partial(head.counterfactual_logits, alpha=alpha) for alpha in self.alphas)
        choice, accuracies = validation.choose(hits), validation.accuracies(hits)
        alpha = self.alphas[choice]
        head.chosen_alpha.fill_(alpha)

        use = '' if head.alpha == 'auto' else f' The head keeps its fixed {head.alpha:g}.'
        runner.logger.info(
            f'Validation chooses alpha = {alpha:g}: {accuracies[choice]:.1f}% under the stated prior, '
            f'against {accuracies[0]:.1f}% at 0.{use}'
        )
        if choice and alpha == self.alphas[-1]:
            runner.logger.warning("That is the largest of AlphaHook's alphas. Try larger ones.")
        if is_main_process():
            by_shot = [shot_accuracies(row, validation.labels, counts) for row in hits]
            plot_alpha_curve(runner.results_dir / ALPHA_PLOT, self.alphas, accuracies, by_shot, alpha)
