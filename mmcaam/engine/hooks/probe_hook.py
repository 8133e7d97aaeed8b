import math

from mmengine.dist import broadcast, is_main_process
from mmpretrain.registry import HOOKS

from mmcaam.causal.probe import USUAL_C
from mmcaam.models import LinearLayer
from mmcaam.utils.errors import UserError, require_count, require_range

from ..probing.fitting import ProbeSettings, fit_probe
from ..run_directory import FINDINGS_FILE
from ..stage.context import Stage
from ..stage.plan import StagePlan
from ..strategies.class_prior import Prior, class_prior
from .stage_hook import StageHook

# The first is the default, which validation data leaves only for a sure gain.
AUTO_STRENGTHS = (1.0, 0.0, 0.3, 2.0, 4.0)


@HOOKS.register_module()
class ProbeHook(StageHook):
    """Fits a frozen backbone's classifier on cached features, and calibrates it.

    It fits on all the images and on any features that the memory has kept, and
    cross-validates for its choices and for ``findings.pth``. Under an ``ObjectPooling`` whose
    ``stream`` is ``'auto'``, the plain model is a candidate too.

    Args:
        strength: How much it does against context bias. ``'auto'`` chooses on validation data.
        prior: The class balance expected in use, as for ``AlphaHook``.
        tde: Reach that prior as a ``TDEHead`` would, and not by logit adjustment. With one, that is a given.
        c: The inverse of the L2 penalty's strength.
        keep, previous: Short for a ``FeatureMemory`` of that ``per_class`` and ``previous``.
    """

    provides = ('alpha',)

    def __init__(
        self,
        strength: float | str = 1.0,
        prior: Prior = 'balanced',
        tde: bool = False,
        c: float = USUAL_C,
        keep: int = 0,
        previous: str | None = None,
    ) -> None:
        if strength != 'auto':
            require_range("strength of ProbeHook, unless 'auto',", strength, 0, 10)
        require_range('c of ProbeHook', c, 1e-9, math.inf)
        require_count('keep of ProbeHook', keep, minimum=0)
        strengths = AUTO_STRENGTHS if strength == 'auto' else (float(strength),)
        self.settings = ProbeSettings(strengths, c, tde)
        self.prior = prior

    def check(self, plan: StagePlan) -> None:
        layer = getattr(plan.model.head, 'layer', None)
        if not isinstance(layer, LinearLayer) or layer.bias is None:
            raise UserError('ProbeHook needs a head whose layer is a LinearLayer with bias.')
        if len(self.settings.strengths) > 1 and not plan.data.validates:
            raise UserError("ProbeHook has strength='auto', which needs a val_dataloader. Add one.")
        class_prior(self.prior, plan.data.classes, plan.data.seen_counts)

    def refit(self, stage: Stage) -> None:
        rows, data, model = stage.rows, stage.data, stage.model
        if not (present := rows.labels.bincount(minlength=len(data.classes))).all():
            name = data.classes[int(present.argmin())]
            raise UserError(f"The class '{name}' has no image, and no kept feature. Add some images of it.")
        validation = stage.validation(self.prior) if data.validates else None
        stage.result.temperature, stage.result.probe, findings = fit_probe(
            model,
            rows,
            stage.prior(self.prior),
            data.seen_counts,
            self.settings,
            stage.generator(),
            validation,
        )
        for name, tensor in model.state_dict().items():
            if name.startswith(('neck.', 'head.')):
                broadcast(tensor)
        if is_main_process():
            findings.save(stage.directory / FINDINGS_FILE)
