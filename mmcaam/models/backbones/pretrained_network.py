"""Other libraries' networks behind one interface. Each is built from its description, without a download."""

import math
from pathlib import Path
from typing import Any, Self

from mmengine.model import BaseModule
from mmpretrain.registry import MODELS
from torch import Tensor, nn

from mmcaam.compat.checkpoints import read_checkpoint
from mmcaam.structures.features import NetworkOutput


class PretrainedNetwork(BaseModule):
    """Returns its last maps (N, C, H, W), and its usual feature (N, F).

    Args:
        pretrained: Where ``init_weights`` finds the weights: a ``model.pth`` with this backbone, or what
            the subclass takes.
        own_feature: Give the feature that the library does, after the network's own pooling and final layers.
            Otherwise it is the first token, or the maps' mean, which for many networks is something else.

    Attributes:
        gives_maps_alone: Set for a neck that pools every output.
    """

    network: Any
    gives_maps_alone = False

    def __init__(self, pretrained: str | None, own_feature: bool = False) -> None:
        super().__init__()
        self.own_feature = own_feature
        self.pretrained = pretrained

    def published_weights(self, source: str) -> dict[str, Tensor]:
        raise NotImplementedError

    def last_layer(self, images: Tensor) -> Tensor:
        """Return maps (N, C, H, W), or tokens (N, L, C) with any extra ones first."""
        raise NotImplementedError

    def own_output(self, images: Tensor) -> NetworkOutput:
        raise NotImplementedError

    def stored_arguments(self) -> dict[str, Any]:
        """Return what a ``model.pth`` needs beside the config, to build it without its source."""
        return {}

    def init_weights(self) -> None:
        if self.pretrained is None:
            return
        if is_model_file(Path(self.pretrained)):
            weights = _backbone_weights(self.pretrained)
        else:
            weights = self.published_weights(self.pretrained)
        self.network.load_state_dict(weights)

    def train(self, mode: bool = True) -> Self:
        """Batch norm keeps its statistics, which a few images of a few classes would only spoil."""
        super().train(mode)
        for module in self.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.eval()
        return self

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        if self.own_feature:
            output = self.own_output(images)
        else:
            last = self.last_layer(images)
            maps, has_token = as_maps(last), has_extra_tokens(last)
            output = NetworkOutput.of(maps, last[:, 0] if has_token else maps.mean((2, 3)), has_token)
        return output[:1] if self.gives_maps_alone else output


def as_maps(last: Tensor) -> Tensor:
    if last.ndim == 4:
        return last
    side = math.isqrt(last.shape[1])
    return last[:, -side * side :].transpose(1, 2).unflatten(2, (side, side))


def has_extra_tokens(last: Tensor) -> bool:
    return last.ndim == 3 and last.shape[1] > math.isqrt(last.shape[1]) ** 2


def filled(like: Tensor, vectors: Tensor) -> Tensor:
    """Return maps or tokens of this shape, with each image's vector (N, C) everywhere."""
    return (vectors[..., None, None] if like.ndim == 4 else vectors[:, None]).expand_as(like).to(like.dtype)


@MODELS.register_module()
class RegisteredNetwork(PretrainedNetwork):
    """Any registered backbone, given by its config. Of several streams, it takes the causal one."""

    def __init__(self, backbone: dict, pretrained: str | None = None) -> None:
        super().__init__(pretrained)
        self.network = MODELS.build(backbone)

    def published_weights(self, source: str) -> dict[str, Tensor]:
        return _backbone_weights(source)

    def last_layer(self, images: Tensor) -> Tensor:
        output = self.network(images)[-1]
        return output[..., None, None] if output.ndim == 2 else output


def _backbone_weights(source: str) -> dict[str, Tensor]:
    stored = read_checkpoint(source)['state_dict']
    own = [key for key in stored if key.startswith('backbone.')]
    return {key.removeprefix('backbone.').removeprefix('network.'): stored[key] for key in own}


def is_model_file(path: Path) -> bool:
    return path.is_file() and path.suffix == '.pth' and 'format_version' in read_checkpoint(path)
