from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from torch import Tensor, nn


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


def plain_logits(head: nn.Module, features: Tensor) -> Tensor:
    """Return the logits that training sees, without what a head does only at inference."""
    with in_mode(head, training=True):
        return head((features,))
