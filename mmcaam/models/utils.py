from collections.abc import Iterator
from contextlib import contextmanager

from mmengine.logging import MessageHub
from mmpretrain.models import ImageClassifier
from torch import Tensor, nn

from mmcaam.structures import Features, StreamMaps


@contextmanager
def evaluating(module: nn.Module) -> Iterator[None]:
    """Put a module in eval mode for a while."""
    was_training = module.training
    module.eval()
    try:
        yield
    finally:
        module.train(was_training)


def training_progress() -> float:
    """Return the share of the current run's training steps that are done."""
    hub = MessageHub.get_current_instance()
    return hub.get_info('iter', 0) / hub.get_info('max_iters', 1)


def extract_streams(model: ImageClassifier, inputs: Tensor) -> Features:
    """Return the causal, confounder and mixed vectors of preprocessed images."""

    def vectors(maps: tuple[Tensor, ...]) -> Tensor:
        return (model.neck(maps) if model.with_neck else maps)[-1]

    maps = model.backbone(inputs)
    causal = vectors(maps)
    if isinstance(maps, StreamMaps):
        return Features(causal, vectors((maps.confounder,)), vectors((maps.mixed,)))
    return Features(causal, causal, causal)
