"""``_base_ = 'mmcaam::caam/...'``. mmengine knows only a fixed list of packages."""

from pathlib import Path

from mmengine.config import Config

from mmcaam.utils.errors import did_you_mean

SHIPPED_CONFIGS = Path(__file__).parents[1] / '.mim' / 'configs'
PREFIX = 'mmcaam::'


def find_shipped_bases() -> None:
    upstream = Config._get_cfg_path

    def locate(base: str, filename: str) -> tuple[str, str | None]:
        if not base.startswith(PREFIX):
            return upstream(base, filename)
        name = base.removeprefix(PREFIX)
        if not (SHIPPED_CONFIGS / name).is_file():
            shipped = (path.relative_to(SHIPPED_CONFIGS).as_posix() for path in SHIPPED_CONFIGS.rglob('*.py'))
            raise FileNotFoundError(f"mmcaam has no config '{name}'.{did_you_mean(name, shipped)}")
        # No scope of its own: our parts are in mmpretrain's registries.
        return str(SHIPPED_CONFIGS / name), None

    Config._get_cfg_path = staticmethod(locate)
