"""``export``."""

import json
from pathlib import Path

import torch

from mmcaam.compat.onnx_export import export_quietly
from mmcaam.structures.model_file import ModelFile
from mmcaam.utils.errors import UserError
from mmcaam.utils.files import atomic_path

from .graph import ImageGraph
from .messages import tell
from .outputs import check_file, writing_to
from .predictor import Predictor

TOLERANCE = 1e-4


def export(model: str | Path, out: str | Path) -> Path:
    """Write one ONNX file, from ``images``, RGB bytes (N, H, W, 3) of any size, to ``scores`` (N, K).

    Its metadata lists the ``classes`` as JSON. It is only written if it agrees with the model.
    """
    out = check_file(out, '.onnx')
    graph = ImageGraph(Predictor(ModelFile.load(model)))
    free = torch.export.Dim.DYNAMIC
    try:
        program = export_quietly(
            graph,
            (_noise(2, 300, 400),),
            input_names=['images'],
            output_names=['scores'],
            dynamic_shapes=[{0: free, 1: free, 2: free}],
        )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).partition('\n')[0][:300]
        raise UserError(
            f'{model} has a part that torch cannot export: {cause}\nUse mmcaam predict, or another backbone.'
        ) from error
    program.model.metadata_props['classes'] = json.dumps(graph.predictor.file.classes)
    with writing_to(out.parent), atomic_path(out) as partial:
        partial.write_bytes(program.model_proto.SerializeToString())
        _require_agreement(partial, graph)
    if any(transform['type'] != 'SmoothResize' for transform in graph.view.transforms):
        tell("The export resizes without rounding, so its scores can differ slightly from the model's tests.")
    return out


def _noise(*shape: int) -> torch.Tensor:
    return torch.randint(256, (*shape, 3), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))


def _require_agreement(path: Path, graph: ImageGraph) -> None:
    import onnxruntime  # Slow to import, and only needed here.

    session = onnxruntime.InferenceSession(path.read_bytes(), providers=['CPUExecutionProvider'])
    for images in (_noise(1, 531, 377), _noise(3, 20, 27)):
        (scores,) = session.run(None, {'images': images.numpy()})
        if not (gap := (torch.from_numpy(scores) - graph(images)).abs().max()) <= TOLERANCE:
            raise UserError(
                f"The exported scores differ from the model's by {gap:.1g}, so nothing was written.\n"
                'Use mmcaam predict, or another backbone.'
            )
