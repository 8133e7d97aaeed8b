"""Models on Hugging Face. ``org/name@revision`` names one state of a repository, as in timm."""

import json
import re
from collections.abc import Iterable
from pathlib import Path

SETTINGS_FILE = 'config.json'
_ORIGIN = re.compile(r'[\w.-]+(?:/[\w.-]+)?@[0-9a-f]{40}')


def split_revision(source: str) -> tuple[str, str | None]:
    name, _, revision = source.partition('@')
    return (name, revision) if revision and not Path(source).exists() else (source, None)


def origins_in(text: str) -> list[str]:
    """Return the repositories with a commit that a config's text names."""
    return _ORIGIN.findall(text)


def at_origin(source: str, *origins: str | None) -> str:
    """Return the repository at the commit that one of the ``origins`` has for it, or else as it is."""
    if _ORIGIN.fullmatch(source):
        return source
    name = split_revision(source)[0]
    return next((origin for origin in origins if origin and origin.startswith(f'{name}@')), source)


def find_origin(source: str, known: Iterable[str] = ()) -> str | None:
    """Return a repository with its commit: a ``known`` one, or today's. None if it cannot be reached."""
    from huggingface_hub import hf_hub_download  # Slow to import, and only needed here.
    from huggingface_hub.errors import EntryNotFoundError

    if _ORIGIN.fullmatch(source := at_origin(source, *known)):
        return source
    name, revision = split_revision(source)
    # Without a connection the cache answers, and timm may have left only the weights there.
    for file in (SETTINGS_FILE, 'model.safetensors'):
        try:
            return f'{name}@{Path(hf_hub_download(name, file, revision=revision)).parent.name}'
        except EntryNotFoundError:
            continue
    return None


def published_file(source: str, name: str) -> dict:
    """Read one of a model's JSON files, from its folder or from the hub. Only its settings must be there."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError

    if Path(source).is_dir():
        file = Path(source, name)
        return json.loads(file.read_bytes()) if file.exists() or name == SETTINGS_FILE else {}
    repository, revision = split_revision(source)
    try:
        return json.loads(Path(hf_hub_download(repository, name, revision=revision)).read_bytes())
    except EntryNotFoundError as error:
        # Without a connection, only the cache can know that there is no such file.
        is_offline = isinstance(error, LocalEntryNotFoundError)
        if is_offline and try_to_load_from_cache(repository, name, revision=revision) is None:
            raise
        if name == SETTINGS_FILE:
            raise FileNotFoundError(f'{repository} has no {name}, which says what network it is.') from error
        return {}
