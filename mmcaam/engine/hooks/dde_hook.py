from typing import Any

import torch
from mmengine.dist import broadcast
from mmpretrain.registry import HOOKS
from torch import Tensor
from torch.nn import functional

from mmcaam.causal.neighbours import KINDS, WEIGHTINGS
from mmcaam.models import CollidingEffectTerm
from mmcaam.models.heads.counterfactual_head import CounterfactualHead
from mmcaam.utils.errors import UserError, require_choice, require_count, require_range

from ..incremental.prediction_bank import predict_neighbours, refill_bank, start_bank
from ..strategies.fitting import checked_descent, refit_generator
from .method_hook import IncrementalMethodHook
from .stage_hook import StagePlan


@HOOKS.register_module()
class DDEHook(IncrementalMethodHook):
    """DDE, in the steps after the first. It drives whichever of its two parts the model has.

    A ``CollidingEffectTerm`` gives DCE. A ``TDEHead`` gives MER, which removes α times a feature's part
    along (1 − β) × the previous step's head direction + β × this step's.

    Args:
        neighbours: DCE's number of neighbours.
        kind: ``nearest``, or for the paper's ablations ``random`` or ``farthest``.
        weighting: ``equal``, ``halving`` from each neighbour to the next, or a softmax of ``similarity``.
        exact: Run the model on the neighbours at every step, instead of keeping their latest predictions.
        alpha, beta: MER's starting values. They are fitted on the exemplars, if there are any and the head
            has ``alpha='auto'``.
        epochs, lr: The settings of that fit.
    """

    def __init__(
        self,
        neighbours: int = 10,
        kind: str = 'nearest',
        weighting: str = 'equal',
        exact: bool = False,
        alpha: float = 0.5,
        beta: float = 1.0,
        epochs: int = 20,
        lr: float = 0.01,
    ) -> None:
        require_count('neighbours of DDEHook', neighbours)
        require_choice('kind of DDEHook', kind, KINDS)
        require_choice('weighting of DDEHook', weighting, WEIGHTINGS)
        require_range('alpha of DDEHook', alpha, 0, torch.inf)
        require_range('beta of DDEHook', beta, 0, 1)
        self.search = neighbours, kind, weighting
        self.exact = exact
        self.alpha = alpha
        self.beta = beta
        self.descent = checked_descent(self, epochs, lr)
        self._term: CollidingEffectTerm | None = None
        self._resumed_bank: Tensor | None = None

    def check(self, plan: StagePlan) -> None:
        super().check(plan)
        if _term_of(plan.model) is None and not isinstance(plan.model.head, CounterfactualHead):
            raise UserError(
                'DDEHook has nothing to work on. Make the classification term in model.losses a '
                "CollidingEffectTerm, or model.head a TDEHead with alpha='auto', or both."
            )

    def before_save_checkpoint(self, runner: Any, checkpoint: dict) -> None:
        if self._term is not None and self._term.bank is not None:
            checkpoint['prediction_bank'] = self._term.bank.cpu()

    def after_load_checkpoint(self, runner: Any, checkpoint: dict) -> None:
        self._resumed_bank = checkpoint.get('prediction_bank') if runner.is_resuming else None

    def before_train(self, runner: Any) -> None:
        head, teacher = runner.bare_model.head, runner.step.teacher
        if isinstance(head, CounterfactualHead):
            head.chosen_alpha.fill_(0 if teacher is None else self.alpha)
            # A step that was trained without MER leaves no direction, and this step's own has to do.
            if teacher is not None and isinstance(teacher.head, CounterfactualHead):
                head.direction.previous.copy_(teacher.head.direction.moving_sum)
                head.direction.beta.fill_(self.beta)
        if teacher is None or (term := _term_of(runner.bare_model)) is None:
            return
        start_bank(runner, term, *self.search)
        if term.bank is None:
            return
        self._term = term
        if self._resumed_bank is not None:
            if self._resumed_bank.shape != term.bank.shape:
                raise UserError(
                    'The training set has changed since the checkpoint. Restore it, or do not --resume.'
                )
            term.bank.copy_(self._resumed_bank)

    def before_train_epoch(self, runner: Any) -> None:
        # The prediction for a mixed image is no one image's, so the term leaves the bank alone.
        if self._term is not None and runner.bare_model.data_preprocessor.mix and not self.exact:
            refill_bank(runner, self._term)

    def before_train_iter(self, runner: Any, batch_idx: int, data_batch: Any = None) -> None:
        if self._term is not None and self.exact:
            predict_neighbours(runner, self._term, data_batch['indices'])

    def finish_step(self, step: Any, model: Any) -> None:
        head = model.head
        if step.teacher is None or getattr(head, 'alpha', None) != 'auto' or len(step.memory.labels) == 0:
            return
        (features, labels), alpha, beta = step.memory, head.chosen_alpha, head.direction.beta

        def loss_of(rows: Tensor) -> Tensor:
            return functional.cross_entropy(head.counterfactual_logits(features[rows], alpha), labels[rows])

        self.descent.run(
            loss_of, [alpha, beta], labels, torch.ones(head.num_classes), refit_generator(step.runner)
        )
        broadcast(alpha.clamp_(min=0))
        broadcast(beta.clamp_(0, 1))
        step.runner.logger.info(f'The exemplars give alpha = {alpha:.3f} and beta = {beta:.3f}.')


def _term_of(model: Any) -> CollidingEffectTerm | None:
    return next((module for module in model.modules() if isinstance(module, CollidingEffectTerm)), None)
