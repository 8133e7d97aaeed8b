from typing import Any

import numpy as np
from torch import Tensor


def as_picture(inputs: Tensor, preprocessor: Any) -> np.ndarray:
    """Turn a pipeline's image (C, H, W) into RGB bytes (H, W, 3). The preprocessor knows if it is BGR."""
    if getattr(preprocessor, 'to_rgb', False):
        inputs = inputs.flip(0)
    if inputs.is_floating_point():
        # The pipeline may have normalised it.
        inputs = 255 * (inputs - inputs.min()) / (inputs.max() - inputs.min()).clamp(min=1e-6)
    channels = inputs[:3] if len(inputs) >= 3 else inputs[:1].expand(3, -1, -1)
    return channels.permute(1, 2, 0).byte().numpy()
