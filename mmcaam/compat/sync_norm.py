"""Upstream's ``sync_bn`` replaces every subclass of batch norm with a plain one, and drops what it adds."""

import sys

from mmengine.logging import print_log
from torch import nn
from torch.nn.modules.batchnorm import _BatchNorm


def synchronise_norms(model: nn.Module) -> None:
    """Have batch norm see all processes' rows. A kind that has no such form stays as it is, and is named."""
    kept = set()
    for parent in list(model.modules()):
        # `named_children` would give a layer that has two names only once.
        for name, layer in list(parent._modules.items()):
            if not isinstance(layer, _BatchNorm) or isinstance(layer, nn.SyncBatchNorm):
                continue
            if type(layer).forward is _BatchNorm.forward:
                setattr(parent, name, nn.SyncBatchNorm.convert_sync_batchnorm(layer))
            elif (timm := sys.modules.get('timm.layers')) and type(layer) is timm.BatchNormAct2d:
                setattr(parent, name, timm.convert_sync_batchnorm(layer))
            else:
                kept.add(type(layer).__name__)
    if kept:
        print_log(f"sync_bn leaves {', '.join(sorted(kept))} to each process's own rows.", 'current')
