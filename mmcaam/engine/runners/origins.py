"""A run takes a published network at one commit, however long it lasts and whenever it is continued."""

from pathlib import Path

from mmengine.config import Config

from mmcaam.compat.checkpoints import read_checkpoint
from mmcaam.utils.hub import find_origin, origins_in

from ..checks.trial import blaming, pretrained_networks


def pin_origins(cfg: Config, weights: str | Path | None, found: dict[str, str | None]) -> None:
    """Give each published network the commit that the run's ``weights`` came from, or else today's.

    Args:
        found: The origins that earlier stages got, by repository. It is added to.
    """
    for kind, config in pretrained_networks(cfg):
        if config.get('origin') or not (repository := kind.repository_of(config)):
            continue
        if repository not in found:
            content = read_checkpoint(weights) if weights and '://' not in str(weights) else {}
            known = origins_in(str(content.get('model') or content.get('meta', {}).get('cfg')))
            with blaming('model'):
                found[repository] = find_origin(repository, known)
        config['origin'] = found[repository]
