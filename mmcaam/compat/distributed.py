"""Several processes on CPUs, where mmengine assumes CUDA."""

from datetime import timedelta

import torch
from mmengine.dist import init_dist, is_distributed
from mmengine.model import MMDistributedDataParallel
from torch import nn

from mmcaam.utils.errors import UserError


def start_processes(launcher: str, dist_cfg: dict) -> None:
    """Join the process group: as the config says on GPUs, and with gloo on CPUs."""
    if launcher == 'none' or is_distributed():
        return
    if torch.cuda.is_available():
        init_dist(launcher, **dist_cfg)
    elif launcher == 'pytorch':
        timeout = timedelta(seconds=dist_cfg['timeout']) if 'timeout' in dist_cfg else None
        torch.distributed.init_process_group('gloo', timeout=timeout)
    else:
        raise UserError(f'--launcher {launcher} needs GPUs. On CPUs, use tools/dist_train.sh or torchrun.')


def wrap_for_cpus(model: nn.Module, find_unused_parameters: bool) -> nn.Module:
    """Wrap a model as mmengine does, but without the ``device_ids`` that a model on the CPU must not have."""
    return MMDistributedDataParallel(
        model, broadcast_buffers=False, find_unused_parameters=find_unused_parameters
    )
