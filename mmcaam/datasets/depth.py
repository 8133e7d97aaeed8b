"""From samples of more than 8 bits to bytes. Files do not say how much of their range they use."""

import numpy as np

SENSOR_BITS = (8, 10, 12, 14, 16)
# Resampling takes values a little past the ends of their range.
OVERSHOOT = 0.1


def as_bytes(samples: np.ndarray) -> np.ndarray:
    """Take the smallest usual range that holds the samples, or else stretch them from lowest to highest."""
    finite = samples[np.isfinite(samples)] if samples.dtype.kind == 'f' else samples
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0, 0)
    if samples.dtype.kind == 'f':
        samples = np.nan_to_num(samples, nan=low, posinf=high, neginf=low)
        for top in (1, 255):
            if -OVERSHOOT * top <= low and top / 16 <= high <= (1 + OVERSHOOT) * top:
                return (samples * (255 / top)).clip(0, 255).round().astype(np.uint8)
    if low >= 0 and high < 2**16 and (samples.dtype.kind != 'f' or not (samples % 1).any()):
        whole = samples.astype(np.uint16)
        # Bytes that were widened to 16 bits span them all, however dark the image is.
        is_widened = not (whole % 257).any() or not (whole % 256).any()
        bits = 16 if is_widened else next(bits for bits in SENSOR_BITS if high < 2**bits)
        return (whole >> (bits - 8)).astype(np.uint8)
    return ((samples.astype(np.float64) - low) * (255 / (high - low or 1))).round().astype(np.uint8)
