import inspect
from typing import Any, Self

import torch
from mmpretrain.models import ImageClassifier
from mmpretrain.registry import MODELS
from mmpretrain.structures import DataSample
from torch import Tensor, nn

from mmcaam.compat.memory_format import fastest_safe_format, pool_channels_last
from mmcaam.structures import Batch
from mmcaam.utils.errors import UserError

from ..attention import attention_maps
from ..heads import StreamHead
from ..losses import Step
from ..utils import streams_of


@MODELS.register_module()
class CausalClassifier(ImageClassifier):
    """Joins a backbone, a neck, a head and loss terms. A method is a choice of these parts.

    Upstream's ``head.loss`` sees neither the images nor the splits, so the loss lives here.

    Args:
        backbone: Any mmpretrain backbone. One that returns ``StreamMaps`` has three streams.
        head: A ``StreamHead``.
        neck: Turns each stream's maps into vectors. ``CaaMNeck`` also makes the streams.
        losses: Loss terms by name, logged as ``loss_<name>``. A term set to None is left out, so that
            an inheriting config can add, change or drop one. Cross-entropy by default.
        intervention: A module that changes training images with the model's help, such as
            ``ContextSwap``. It is called with the images and the backbone.
        data_preprocessor: The arguments of ``BatchPreprocessor``.
        freeze_backbone: Keep the backbone's weights, and its batch-norm statistics, as they start.
    """

    class_counts: Tensor
    teacher: nn.Module | None = None
    _compiled_backbone: nn.Module | None = None

    def __init__(
        self,
        backbone: dict,
        head: dict,
        neck: dict | list[dict] | None = None,
        losses: dict[str, dict | None] | None = None,
        intervention: dict | None = None,
        data_preprocessor: dict | None = None,
        freeze_backbone: bool = False,
        init_cfg: dict | None = None,
    ) -> None:
        preprocessor = MODELS.build({'type': 'BatchPreprocessor', **(data_preprocessor or {})})
        super().__init__(backbone, neck, head, data_preprocessor=preprocessor, init_cfg=init_cfg)
        if not isinstance(self.head, StreamHead):
            raise UserError(
                f"model.head is a {type(self.head).__name__}, which belongs in upstream's ImageClassifier. "
                'CausalClassifier takes a PlainHead, an InvariantHead or another StreamHead.'
            )
        if head.get('loss'):
            raise UserError(
                "model.head.loss is for upstream's ImageClassifier. In CausalClassifier, put "
                "dict(type='UpstreamTerm', loss=...) in model.losses."
            )
        if losses is not None and not (isinstance(losses, dict) and any(losses.values())):
            raise UserError("model.losses must name a term, such as dict(ce=dict(type='CrossEntropyTerm')).")
        terms = losses or {'cross_entropy': dict(type='CrossEntropyTerm')}
        self.losses = nn.ModuleDict({name: self._build_term(term) for name, term in terms.items() if term})
        self.intervention = MODELS.build(intervention) if intervention else None
        # The runner fills it in from the training set.
        self.register_buffer('class_counts', torch.ones(self.head.num_classes), persistent=False)
        preprocessor.memory_format = fastest_safe_format(self)
        if preprocessor.memory_format == torch.channels_last:
            pool_channels_last(self)
        self.freeze_backbone = freeze_backbone
        if freeze_backbone:
            self.backbone.requires_grad_(False).eval()

    def _build_term(self, config: dict) -> nn.Module:
        """A term that takes ``num_classes`` gets the head's."""
        kind = MODELS.get(config['type']) if isinstance(config['type'], str) else config['type']
        takes_classes = kind is not None and 'num_classes' in inspect.signature(kind).parameters
        return MODELS.build({**config, 'num_classes': self.head.num_classes} if takes_classes else config)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if self.freeze_backbone:
            self.backbone.eval()
        return self

    def learn_from(self, teacher: nn.Module) -> None:
        """Give the loss terms a teacher. It stays outside the module tree, so it is not trained or saved."""
        self.__dict__['teacher'] = teacher

    def compile_training(self, **options: Any) -> None:
        """Compile the backbone for training steps. Evaluation has other shapes, and stays as it is."""
        self.__dict__['_compiled_backbone'] = torch.compile(self.backbone, **options)

    def loss(self, inputs: Tensor, data_samples: Batch) -> dict[str, Tensor]:
        if self.intervention is not None:
            inputs = self.intervention(inputs, self.backbone)
        maps = (self.backbone if self._compiled_backbone is None else self._compiled_backbone)(inputs)
        features = streams_of(self, maps)
        logits = self.head.training_logits(features, data_samples)
        step = Step(inputs, data_samples, features, logits, self.head, self.class_counts, maps, self.teacher)
        return {f'loss_{name}': term(step) for name, term in self.losses.items()}

    def predict(self, inputs: Tensor, data_samples: list[DataSample] | None = None) -> list[DataSample]:
        """As upstream. Samples that have boxes also get the causal stream's ``attention`` map."""
        scores = self(inputs).float().softmax(1)
        samples = data_samples or [DataSample() for _ in scores]
        for sample, score, label in zip(samples, scores, scores.argmax(1, keepdim=True), strict=True):
            sample.set_pred_score(score).set_pred_label(label)
        if 'gt_bboxes' in samples[0]:
            for sample, attention in zip(samples, attention_maps(self, inputs)['causal'], strict=True):
                sample.attention = attention
        return samples
