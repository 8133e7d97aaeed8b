"""ImagenetteContexts: which surroundings a photo has, and which photos go into which set."""

from collections.abc import Sequence

import cv2
import numpy as np

# The size at which a photo's border is measured, and the border's width there.
VIEW, BORDER = 64, 10
# Ten k-means centres of all 13,394 photos' borders: the mean L, a and b of the top, the bottom and the sides.
CENTRES = {
    'white': (83.8, 0.0, 0.0, 80.2, 0.3, 1.5, 77.8, 0.1, 0.9),
    'overcast': (74.7, -1.2, -2.8, 35.7, -0.1, 5.3, 53.2, -1.1, 2.2),
    'blue above': (55.3, 0.8, -24.0, 50.9, -1.1, -4.4, 53.5, -0.6, -14.1),
    'green': (51.2, -18.8, 27.6, 48.0, -20.4, 29.6, 49.5, -20.2, 29.6),
    'dull green': (51.1, -6.5, 9.1, 41.4, -8.9, 17.7, 45.4, -8.8, 15.1),
    'grey': (45.5, -0.2, 3.7, 54.7, 0.9, 3.8, 48.2, 0.2, 3.9),
    'blue': (44.2, 11.7, -37.2, 45.5, 7.2, -27.2, 44.5, 9.1, -33.4),
    'brown': (43.4, 5.8, 13.9, 39.5, 9.1, 17.1, 40.2, 7.1, 15.0),
    'red': (41.7, 26.7, 25.9, 38.5, 21.4, 23.3, 39.2, 23.9, 24.6),
    'dark': (25.0, 0.9, 1.8, 23.2, 1.1, 3.7, 23.3, 0.8, 2.8),
}
DEVIATIONS = (23.6, 8.1, 15.7, 21.2, 8.6, 13.8, 18.5, 7.7, 13.0)
CONTEXTS = tuple(CENTRES)
# Each synset's name and head context. A linear assignment chose them, with at most two classes to a context.
CLASSES = {
    'n01440764': ('tench', 'dull green'),
    'n02102040': ('English springer', 'grey'),
    'n02979186': ('cassette player', 'white'),
    'n03000684': ('chain saw', 'grey'),
    'n03028079': ('church', 'dark'),
    'n03394916': ('French horn', 'brown'),
    'n03417042': ('garbage truck', 'overcast'),
    'n03425413': ('gas pump', 'overcast'),
    'n03445777': ('golf ball', 'dull green'),
    'n03888257': ('parachute', 'blue above'),
}
TRAIN_SIZE = 210
# How many of a class's training photos are from its head context. Without bias, it is one context of ten.
HEAD_SIZES = {'strong': 200, 'mild': 130, 'unbiased': 0}
TEST_SIZE, VAL_SIZE = 20, 5


def context_of(view: np.ndarray) -> int:
    """Return the context of a photo, given as RGB bytes (VIEW, VIEW, 3)."""
    lab = cv2.cvtColor(view.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
    parts = lab[:BORDER], lab[-BORDER:], np.hstack([lab[:, :BORDER], lab[:, -BORDER:]])
    colours = np.concatenate([part.mean((0, 1)) for part in parts])
    return int(np.linalg.norm((colours - list(CENTRES.values())) / DEVIATIONS, axis=1).argmin())


def divide(contexts: Sequence[int], head: int, bias: str, rng: np.random.Generator) -> dict[str, list[int]]:
    """Return the positions of one class's photos in each set. ``bias`` changes only the training set."""
    sets: dict[str, list[int]] = {'train': [], 'val': [], 'test': []}
    pools = {}
    for context in rng.permutation(len(CONTEXTS)):
        rows = rng.permutation(np.flatnonzero(np.equal(contexts, context))).tolist()
        tested = min(TEST_SIZE, len(rows) // 2)
        held_out = tested + min(VAL_SIZE, len(rows) // 8)
        sets['test'] += rows[:tested]
        sets['val'] += rows[tested:held_out]
        pools[context] = rows[held_out:]
    if head_size := HEAD_SIZES[bias]:
        sets['train'] = pools.pop(head)[:head_size]
    in_turn = [pool[turn] for turn in range(TRAIN_SIZE) for pool in pools.values() if turn < len(pool)]
    sets['train'] += in_turn[: TRAIN_SIZE - head_size]
    return sets
