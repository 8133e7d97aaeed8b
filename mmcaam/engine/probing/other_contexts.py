"""Held-out answers where backgrounds differ from a class's usual ones."""

from collections.abc import Callable

import torch
from torch import Tensor

from mmcaam.causal.chunks import in_chunks
from mmcaam.causal.probe import Rows
from mmcaam.causal.refits import class_means

# What it takes to measure, and not to simulate: so many images in rare contexts, in this share of classes.
FEWEST_RARE, CLASS_SHARE = 30, 0.75

# From some rows (n,) and their features (n, C) to the logits of fits that have not seen them.
HeldOutScorer = Callable[[Tensor, Tensor], Tensor]


def in_rare_contexts(cells: Tensor, labels: Tensor, checked: Tensor) -> Tensor | None:
    """Return which rows (N,) are outside their class's commonest stated context, if enough are."""
    ranks = cells.bincount()[cells] * len(cells) + cells
    commonest = torch.zeros_like(labels.bincount()).scatter_reduce(0, labels, ranks, 'amax')
    rare = checked & (ranks < commonest[labels])
    is_enough = rare.sum() >= FEWEST_RARE and len(labels[rare].unique()) >= CLASS_SHARE * len(commonest)
    return rare if is_enough else None


def answers_after_shift(rows: Rows, score: HeldOutScorer, shift: float, generator: torch.Generator) -> Tensor:
    """Classify each row (N,) with a share of its class's mean context exchanged for another class's."""
    count = int(rows.labels.max()) + 1
    means = class_means(rows.contexts.float(), rows.labels, count)
    others = (rows.labels + torch.randint(1, max(count, 2), rows.labels.shape, generator=generator)) % count

    def answers(part: Tensor) -> Tensor:
        features, change = rows.features[part].float(), means[others[part]] - means[rows.labels[part]]
        return score(part, features + shift * features.norm(dim=1, keepdim=True) * change).argmax(1)

    return in_chunks(answers, len(others))
