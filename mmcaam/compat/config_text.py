"""Format a config's text once. mmengine runs yapf for every checkpoint, which is slower than the save."""

from mmengine.config import Config

_texts: dict[str, str] = {}


class CachedTextConfig(Config):
    @property
    def pretty_text(self) -> str:
        content = repr(self.to_dict())
        if content not in _texts:
            _texts[content] = super().pretty_text
        return _texts[content]
