from typing import Any

import numpy as np
from matplotlib import colormaps
from PIL import Image
from torch import Tensor

MIN_HEIGHT = 160


def as_picture(inputs: Tensor, preprocessor: Any) -> np.ndarray:
    """Turn a pipeline's image (C, H, W) into RGB bytes (H, W, 3). The preprocessor knows if it is BGR."""
    if getattr(preprocessor, 'to_rgb', False):
        inputs = inputs.flip(0)
    if inputs.is_floating_point():
        # The pipeline may have normalised it.
        inputs = 255 * (inputs - inputs.min()) / (inputs.max() - inputs.min()).clamp(min=1e-6)
    channels = inputs[:3] if len(inputs) >= 3 else inputs[:1].expand(3, -1, -1)
    return channels.permute(1, 2, 0).byte().numpy()


def beside_attention(picture: Tensor, attention: Tensor) -> Image.Image:
    """Return a picture (3, H, W) from 0 to 255, and beside it a map (H, W) from 0 to 1 laid over it."""
    pixels = picture.permute(1, 2, 0).numpy()
    overlay = (
        0.4 * pixels.mean(2, keepdims=True) + 0.6 * 255 * colormaps['inferno'](attention.numpy())[..., :3]
    )
    image = Image.fromarray(np.hstack([pixels, overlay]).round().astype(np.uint8))
    factor = -(-MIN_HEIGHT // image.height)
    return image.resize((factor * image.width, factor * image.height))
