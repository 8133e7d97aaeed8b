"""The content of a ``model.pth`` of an earlier format, as today's would have it."""


def from_format_1(content: dict) -> dict:
    return content | _memory(content) | dict(preprocessing=_preprocessing(content), format_version=2)


def from_format_2(content: dict) -> dict:
    """Each image of more than 8 bits was scaled by its own extremes, in training too."""
    pipeline = [
        dict(own, value_range='each') if own.get('type') == 'LoadRGBImage' else own
        for own in content['preprocessing']['pipeline']
    ]
    return content | dict(preprocessing=content['preprocessing'] | dict(pipeline=pipeline), format_version=3)


def _memory(content: dict) -> dict:
    """Exemplars and kept features each had a place of their own."""
    incremental, probe, memory = (dict(content.get(key) or {}) for key in ('incremental', 'probe', 'memory'))
    if 'memory' in probe:
        memory = dict(type='FeatureMemory', content=probe.pop('memory'))
    if 'exemplars' in incremental:
        memory = dict(type='ImageMemory', content=incremental.pop('exemplars'))
    is_empty = not memory or not len(memory['content']['labels'])
    return dict(incremental=incremental or None, probe=probe or None, memory=None if is_empty else memory)


def _preprocessing(content: dict) -> dict:
    """The test pipeline was not stored, so this is what that release's ``predict`` did: RGB, resized."""
    old = dict(content['preprocessing'])
    short_edge = old.pop('short_edge')
    flips = (content['model'].get('data_preprocessor') or {}).get('to_rgb')
    return old | dict(
        pipeline=[
            dict(type='LoadRGBImage', min_edge=2 * (short_edge or max(old['size']))),
            dict(type='SmoothResize', size=old['size'], short_edge=short_edge),
        ],
        colours='bgr' if flips else 'rgb',
        # `fit` trained on just that.
        is_assumed=not content.get('recipe'),
    )
