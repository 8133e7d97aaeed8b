"""An iteration's way from the images to the losses, compiled as one graph."""

import logging
from collections.abc import Callable
from typing import Any

import torch
from mmengine.logging import print_log
from torch import Tensor

from mmcaam.structures import Batch

Losses = Callable[[Tensor, Batch], dict[str, Tensor]]


class WholeGraph:
    """Stands in for ``losses``. Where that is not one graph, it says why and calls it as it is.

    Args:
        options: More arguments of ``torch.compile``.
    """

    def __init__(self, losses: Losses, **options: Any) -> None:
        # Each stage compiles the same function, and torch allows a function only a few versions.
        torch.compiler.reset()
        self.eager = losses
        options = {'fullgraph': True, 'dynamic': False, **options}
        self.compiled: Losses | None = torch.compile(losses, **options)

    def __call__(self, inputs: Tensor, batch: Batch) -> dict[str, Tensor]:
        from torch._dynamo.exc import FailOnRecompileLimitHit, TorchDynamoException  # Slow to import.

        if self.compiled is not None:
            torch.compiler.cudagraph_mark_step_begin()
            try:
                # The next replay overwrites a graph's results, and the log reads them later.
                return {name: value.clone() for name, value in self.compiled(inputs, batch).items()}
            except (TorchDynamoException, FailOnRecompileLimitHit) as error:
                self.compiled = None
                cause, _, trace = str(error).partition('from user code:')
                where = [line.strip() for line in trace.splitlines() if line.lstrip().startswith('File ')]
                reason = ' '.join([cause.strip().partition('\n')[0], *where[-1:]])
                print_log(
                    f'This stage trains uncompiled, since it is not one graph: {reason}',
                    'current',
                    logging.WARNING,
                )
        return self.eager(inputs, batch)
