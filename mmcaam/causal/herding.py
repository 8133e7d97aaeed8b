import torch
from torch import Tensor
from torch.nn import functional


def herd(features: Tensor, count: int) -> list[int]:
    """Pick up to ``count`` of one class's samples, each keeping the picks' mean closest to the class's.

    Any start of the list is the choice for a smaller budget (Rebuffi et al., 2017).
    """
    units = functional.normalize(features)
    mean, lengths = units.mean(0), units.square().sum(1)
    missing, picks = torch.zeros_like(mean), []
    for _ in range(min(count, len(units))):
        missing += mean
        # ‖missing − unit‖², less a constant.
        pick = int((lengths - 2 * units @ missing).argmin())
        missing -= units[pick]
        lengths[pick] = torch.inf
        picks.append(pick)
    return picks
