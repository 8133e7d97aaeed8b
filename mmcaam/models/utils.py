from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from mmengine.logging import MessageHub
from mmpretrain.models import ImageClassifier
from torch import Tensor, nn

from mmcaam.structures import Features, StreamMaps


@contextmanager
def in_mode(module: nn.Module, training: bool) -> Iterator[None]:
    was_training = module.training
    module.train(training)
    try:
        yield
    finally:
        module.train(was_training)


def evaluating(module: nn.Module) -> AbstractContextManager[None]:
    """Put a module in eval mode for a while."""
    return in_mode(module, training=False)


def training_progress() -> float:
    """Return the share of the current run's training steps that are done."""
    hub = MessageHub.get_current_instance()
    return hub.get_info('iter', 0) / hub.get_info('max_iters', 1)


def streams_of(model: ImageClassifier, maps: tuple[Tensor, ...]) -> Features:
    """Return the causal, confounder and mixed vectors of a backbone's output."""

    def pooled(stream: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        return model.neck(stream) if model.with_neck else stream

    vectors = pooled(maps)
    if isinstance(vectors, StreamMaps):
        return Features(vectors[-1], vectors.confounder, vectors.mixed)
    if isinstance(maps, StreamMaps):
        return Features(vectors[-1], pooled((maps.confounder,))[-1], pooled((maps.mixed,))[-1])
    return Features(*[vectors[-1]] * 3)


def extract_streams(model: ImageClassifier, inputs: Tensor) -> Features:
    """Return the vectors of preprocessed images."""
    return streams_of(model, model.backbone(inputs))


def plain_logits(head: nn.Module, features: Tensor) -> Tensor:
    """Return the logits that training sees, without what a head does only at inference."""
    with in_mode(head, training=True):
        return head((features,))
