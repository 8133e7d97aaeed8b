"""Three libraries' networks behind one interface. Each is built from its description, without a download."""

import json
import math
from pathlib import Path
from typing import Any, Self

from mmengine.model import BaseModule
from mmpretrain.registry import MODELS
from torch import Tensor, nn

from mmcaam.compat.checkpoints import read_checkpoint
from mmcaam.structures.features import NetworkOutput
from mmcaam.utils.errors import UserError

# transformers would fetch and run code that these name.
CODE_SETTINGS = ('auto_map', 'implementation', 'quantization_config', 'trust_remote_code')


class PretrainedNetwork(BaseModule):
    """Returns its last maps (N, C, H, W), and its usual feature (N, C): the class token, or the maps' mean.

    Args:
        pretrained: Where ``init_weights`` finds the weights: a ``model.pth`` with this backbone, or what
            the subclass takes.
    """

    network: Any

    def __init__(self, pretrained: str | None) -> None:
        super().__init__()
        self.pretrained = pretrained

    def published_weights(self, source: str) -> dict[str, Tensor]:
        raise NotImplementedError

    def last_layer(self, images: Tensor) -> Tensor:
        """Return maps (N, C, H, W), or tokens (N, L, C) with any extra ones first."""
        raise NotImplementedError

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

    def forward(self, images: Tensor) -> NetworkOutput:
        output = self.last_layer(images)
        if output.ndim == 4:
            return NetworkOutput.of(output, None)
        side = math.isqrt(output.shape[1])
        maps = output[:, -side * side :].transpose(1, 2).unflatten(2, (side, side))
        return NetworkOutput.of(maps, output[:, 0] if output.shape[1] > side * side else None)


@MODELS.register_module()
class TimmNetwork(PretrainedNetwork):
    """One of timm's architectures.

    Args:
        architecture: Its name, such as ``resnet18``.
        size: The images' edge, for an architecture that is built for one.
        pretrained: Also a name that ``timm.create_model`` takes, or a file of weights.
    """

    def __init__(self, architecture: str, size: int | None = None, pretrained: str | None = None) -> None:
        import timm  # Slow to import, and only needed here.

        super().__init__(pretrained)
        if architecture not in timm.list_models():
            raise UserError(f'timm has no architecture {architecture!r}. Check the name, or upgrade timm.')
        self.architecture = architecture
        self.arguments: dict[str, Any] = dict(num_classes=0) | (dict(img_size=size) if size else {})
        self.network = timm.create_model(architecture, **self.arguments)

    def published_weights(self, source: str) -> dict[str, Tensor]:
        import timm

        # Some architectures' published weights have a format of their own, which a user's file has not.
        local = dict(file=source, custom_load=False)
        name, overlay = (self.architecture, local) if Path(source).is_file() else (source, None)
        model = timm.create_model(name, pretrained=True, pretrained_cfg_overlay=overlay, **self.arguments)
        return model.state_dict()

    def last_layer(self, images: Tensor) -> Tensor:
        output = self.network.forward_features(images)
        return output.permute(0, 3, 1, 2) if getattr(self.network, 'output_fmt', '') == 'NHWC' else output


@MODELS.register_module()
class TransformersNetwork(PretrainedNetwork):
    """One of the image models that ship with transformers. Code from a model's repository is never run.

    Args:
        settings: Its ``config.json``, as text.
        pretrained: Also a Hugging Face name, or a folder that ``save_pretrained`` wrote.
    """

    def __init__(self, settings: str, pretrained: str | None = None) -> None:
        from transformers import AutoConfig, AutoModel  # Slow to import, and only needed here.

        super().__init__(pretrained)
        config = AutoConfig.for_model(**json.loads(settings, object_hook=_without_code))
        self.network = AutoModel.from_config(config, trust_remote_code=False).float()
        _drop_pooler(self.network)

    def published_weights(self, source: str) -> dict[str, Tensor]:
        from transformers.utils import logging

        # It would list the classifier's weights as unused, at every load.
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        model = type(self.network).from_pretrained(source, config=self.network.config)
        _drop_pooler(model)
        return model.state_dict()

    def last_layer(self, images: Tensor) -> Tensor:
        return self.network(pixel_values=images).last_hidden_state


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


def _without_code(settings: dict) -> dict:
    return {key: value for key, value in settings.items() if not any(word in key for word in CODE_SETTINGS)}


def _drop_pooler(network: nn.Module) -> None:
    """A classifier's checkpoint has no weights for ViT's pooler, which would be drawn anew each time."""
    if hasattr(getattr(network, 'pooler', None), 'dense'):
        network.pooler = None  # type: ignore[assignment]
