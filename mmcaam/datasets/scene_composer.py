"""Paste objects on scenes so that each class has a long tail of contexts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

OBJECT_SIZE = 20
SCENE_SIZE = 32
NUM_CONTEXTS = 10
NUM_SEEN_CONTEXTS = 7
# Turns an object's grey level into its opacity, so that dark cloth still hides the scene.
OPACITY_GAIN = 6


class Scenes(NamedTuple):
    """Composed images, with what is known of each."""

    images: np.ndarray  # (n, 32, 32, 3) uint8
    labels: np.ndarray  # (n,)
    contexts: np.ndarray  # (n,)
    ranks: np.ndarray  # (n,) the context's place in its class's order, 0 for the head
    boxes: np.ndarray  # (n, 4) left, top, right, bottom of the object's pixels


def rank_contexts(rng: np.random.Generator) -> np.ndarray:
    """Return each class's contexts in order: its own, then the others shuffled."""
    contexts = np.arange(NUM_CONTEXTS)
    return np.array([[k, *rng.permutation(np.delete(contexts, k))] for k in contexts])


def paste(grey: np.ndarray, scene: np.ndarray, left: int, top: int) -> tuple[np.ndarray, list[int]]:
    """Return the scene with a grey object on it, and the object's box."""
    resized = Image.fromarray(grey).resize((OBJECT_SIZE, OBJECT_SIZE), Image.Resampling.BILINEAR)
    values = np.asarray(resized, dtype=np.float32)[..., None]
    opacity = np.clip(OPACITY_GAIN * values / 255, 0, 1)
    image = scene.copy()
    window = image[top : top + OBJECT_SIZE, left : left + OBJECT_SIZE]
    window[:] = np.rint(opacity * values + (1 - opacity) * window)
    rows, columns, _ = np.nonzero(opacity >= opacity.max() / 2)
    box = [left + columns.min(), top + rows.min(), left + columns.max() + 1, top + rows.max() + 1]
    return image, box


def compose(
    objects: Sequence[np.ndarray],
    scenes: Sequence[np.ndarray],
    context_order: np.ndarray,
    counts: Sequence[int],
    rng: np.random.Generator,
) -> Scenes:
    """Compose ``counts[w]`` images of each class in its context of rank ``w``.

    An object or a scene is used again only when its pool has run out.

    Args:
        objects: For each class, grey images of shape (n, h, w).
        scenes: For each context, images of shape (n, 32, 32, 3).
        context_order: The result of :func:`rank_contexts`.
        counts: Images per class, by context rank.
        rng: Chooses objects, scenes and places.
    """
    ranks = np.tile(np.repeat(np.arange(len(counts)), counts), len(objects))
    labels = np.repeat(np.arange(len(objects)), sum(counts))
    contexts = context_order[labels, ranks]
    chosen_objects = _deal(objects, labels, rng)
    chosen_scenes = _deal(scenes, contexts, rng)
    places = rng.integers(SCENE_SIZE - OBJECT_SIZE + 1, size=(len(labels), 2))
    images, boxes = zip(*map(paste, chosen_objects, chosen_scenes, *places.T), strict=True)
    return Scenes(np.stack(images), labels, contexts, ranks, np.array(boxes))


def _deal(pools: Sequence[np.ndarray], owners: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Give row ``i`` an image from ``pools[owners[i]]``."""
    dealt = np.empty((len(owners), *pools[0].shape[1:]), dtype=np.uint8)
    for owner, pool in enumerate(pools):
        rows = np.flatnonzero(owners == owner)
        dealt[rng.permutation(rows)] = pool[np.resize(rng.permutation(len(pool)), len(rows))]
    return dealt
