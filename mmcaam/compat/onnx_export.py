"""torch's ONNX exporter, without its chatter and its notes, and past protobuf's limit."""

import logging
import warnings
from pathlib import Path
from typing import Any

import torch

# A protobuf message holds 2 GiB, and the graph needs some of that.
MAX_INLINE_BYTES = 3 * 2**29


def export_quietly(model: torch.nn.Module, inputs: tuple, **options: Any) -> Any:
    from onnx_ir.passes.common import ClearMetadataAndDocStringPass  # Slow to import, and only needed here.

    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action='ignore'):
            program: Any = torch.onnx.export(model, inputs, dynamo=True, verbose=False, **options)
    finally:
        logging.disable(logging.NOTSET)
    # Each node would hold the stack trace that made it, with this machine's paths.
    ClearMetadataAndDocStringPass()(program.model)
    return program


def save_program(program: Any, path: Path) -> Path | None:
    """Write an exported program. If its weights need a file of their own, return that."""
    weights = (value.const_value for value in program.model.graph.initializers.values())
    if sum(tensor.nbytes for tensor in weights) <= MAX_INLINE_BYTES:
        path.write_bytes(program.model_proto.SerializeToString())
        return None
    program.save(path, external_data=True)
    return path.with_name(f'{path.name}.data')
