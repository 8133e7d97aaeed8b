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


def paste(greys: np.ndarray, scenes: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Put grey objects (n, h, w) on scenes at places (n, 2) of left and top. Returns images and boxes."""
    resized = _resize_rows(_resize_rows(greys).swapaxes(1, 2)).swapaxes(1, 2)
    values = np.zeros(scenes.shape[:3], np.float32)
    for layer, grey, (left, top) in zip(values, resized, places.tolist(), strict=True):
        layer[top : top + OBJECT_SIZE, left : left + OBJECT_SIZE] = grey
    opacity = np.clip(OPACITY_GAIN * values / 255, 0, 1)
    images = np.rint((opacity * values)[..., None] + (1 - opacity)[..., None] * scenes).astype(np.uint8)
    solid = opacity >= 0.5
    spans = solid.any(1), solid.any(2)
    edges = [span.argmax(1) for span in spans] + [SCENE_SIZE - np.flip(span, 1).argmax(1) for span in spans]
    return images, np.stack(edges, 1)


def _resize_rows(greys: np.ndarray) -> np.ndarray:
    """Resize every row of (n, h, w) in one call, as a tall strip."""
    strip = Image.fromarray(greys.reshape(-1, greys.shape[2]))
    resized = strip.resize((OBJECT_SIZE, strip.height), Image.Resampling.BILINEAR)
    return np.asarray(resized).reshape(len(greys), -1, OBJECT_SIZE)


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
    images, boxes = paste(chosen_objects, chosen_scenes, places)
    return Scenes(images, labels, contexts, ranks, boxes)


def _deal(pools: Sequence[np.ndarray], owners: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Give row ``i`` an image from ``pools[owners[i]]``."""
    dealt = np.empty((len(owners), *pools[0].shape[1:]), dtype=np.uint8)
    for owner, pool in enumerate(pools):
        rows = np.flatnonzero(owners == owner)
        dealt[rng.permutation(rows)] = pool[np.resize(rng.permutation(len(pool)), len(rows))]
    return dealt
