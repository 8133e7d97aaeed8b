"""``list_models`` and ``get_model`` know only mmpretrain's own model index."""

from functools import cache

from mmpretrain.apis import ModelHub

from .config_paths import SHIPPED_CONFIGS


def list_shipped_models() -> None:
    """Add ours when the hub first reads its own, since that takes a moment."""
    upstream, root = ModelHub._register_mmpretrain_models, SHIPPED_CONFIGS.parent

    @cache
    def register_both() -> None:
        upstream()
        # The hub refuses a name twice, and a user may have registered our index by hand.
        for config in SHIPPED_CONFIGS.glob('[!_]*/*.py'):
            ModelHub._models_dict.pop(config.stem, None)
        # A metafile's paths start from the index, and without the prefix the hub would double them.
        ModelHub.register_model_index(root / 'model-index.yml', config_prefix=root)

    ModelHub._register_mmpretrain_models = staticmethod(register_both)
