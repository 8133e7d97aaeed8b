"""torch's ONNX exporter, without its chatter."""

import logging
import warnings
from typing import Any

import torch


def export_quietly(model: torch.nn.Module, inputs: tuple, **options: Any) -> Any:
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action='ignore'):
            return torch.onnx.export(model, inputs, dynamo=True, verbose=False, **options)
    finally:
        logging.disable(logging.NOTSET)
