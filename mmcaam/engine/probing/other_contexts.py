"""The images on which the accuracy in other contexts can be measured."""

import torch
from torch import Tensor

# It takes so many images in rare contexts, in this share of the classes.
FEWEST_RARE, CLASS_SHARE = 30, 0.75


def in_rare_contexts(cells: Tensor, labels: Tensor, checked: Tensor) -> Tensor | None:
    """Return which rows (N,) are outside their class's commonest stated context, if enough are."""
    ranks = cells.bincount()[cells] * len(cells) + cells
    commonest = torch.zeros_like(labels.bincount()).scatter_reduce(0, labels, ranks, 'amax')
    rare = checked & (ranks < commonest[labels])
    is_enough = rare.sum() >= FEWEST_RARE and len(labels[rare].unique()) >= CLASS_SHARE * len(commonest)
    return rare if is_enough else None
