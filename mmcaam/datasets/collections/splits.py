"""The names that people give to the parts of their data."""

import re

SPLITS = {
    **dict.fromkeys(('train', 'training'), 'train'),
    **dict.fromkeys(('val', 'valid', 'validation'), 'val'),
    **dict.fromkeys(('test', 'testing'), 'test'),
}
UNLABELLED = 'unlabelled'
_FOLDER_WORDS = SPLITS | {
    **dict.fromkeys(('validate', 'dev', 'eval', 'evaluation'), 'val'),
    **dict.fromkeys(('pred', 'predict', 'prediction', 'predictions', 'unlabeled', UNLABELLED), UNLABELLED),
}
_FILLER = r'(?:data|sets?|images?|imgs?|photos?|pics?|files?|folder|dir|split|seg|\d)'
_BARE = re.compile(rf'{_FILLER}*({"|".join(_FOLDER_WORDS)}){_FILLER}*')


def bare_split(name: str) -> str | None:
    """Return the part that a name means, if it says no more, as in ``training_set`` or ``val2017``."""
    match = _BARE.fullmatch(re.sub(r'[\W_]', '', name.lower()))
    return _FOLDER_WORDS[match[1]] if match else None


def mentioned_split(name: str) -> str | None:
    """Return the part that a name may mean: ``birds_train`` does, and ``train_station`` does not."""
    words = re.findall(r'[A-Z]?[a-z]+|[A-Z]+(?![a-z])', name)
    parts = {_FOLDER_WORDS[word.lower()] for word in words if word.lower() in _FOLDER_WORDS}
    return bare_split(name) or (parts.pop() if len(parts) == 1 else None)
