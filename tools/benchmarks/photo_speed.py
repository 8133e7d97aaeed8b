"""Time `fit` and `predict` against a plain timm or transformers loop on the same files."""

import contextlib
import os
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import median

import timm
import torch
import transformers
from photo_runs import BACKBONES, COLLECTIONS, fitted
from PIL import Image
from records import Row, benchmark_parser, report
from timing import in_turns, ratios, with_range

import mmcaam

BATCH_SIZE, ROUNDS = 32, 2


def plain_loop(name: str, paths: Sequence[Path]) -> Callable[[], object]:
    """Load the network and extract features as its library's manual shows, in single precision."""

    def pictures(start: int) -> list[Image.Image]:
        return [Image.open(path).convert('RGB') for path in paths[start : start + BATCH_SIZE]]

    @torch.inference_mode()
    def with_timm() -> object:
        model = timm.create_model(name, pretrained=True, num_classes=0).eval()
        transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
        return [
            model(torch.stack(list(map(transform, pictures(at))))) for at in range(0, len(paths), BATCH_SIZE)
        ]

    @torch.inference_mode()
    def with_transformers() -> object:
        model, prepare = (
            transformers.AutoModel.from_pretrained(name),
            transformers.AutoImageProcessor.from_pretrained(name),
        )
        batches = (prepare(pictures(at), return_tensors='pt') for at in range(0, len(paths), BATCH_SIZE))
        return [model(**batch).pooler_output for batch in batches]

    return with_timm if name == BACKBONES['ResNet-18'] else with_transformers


def rows_of(network: str) -> dict[str, Row]:
    photos, models, caches = COLLECTIONS['TrashNet'](0)[0][::2], {}, {}
    paths = [photo.path for photo in photos]

    def fit(amp: bool) -> None:
        caches[amp] = tempfile.mkdtemp()
        fit_from_cache(amp)

    def fit_from_cache(amp: bool) -> None:
        os.environ['MMCAAM_CACHE'] = caches[amp]
        models[amp] = fitted(Path(tempfile.mkdtemp()), photos, backbone=BACKBONES[network], amp=amp)

    def predict(amp: bool) -> None:
        mmcaam.predict(models[amp], paths)

    sides = {'plain': plain_loop(BACKBONES[network], paths)}
    for amp in (False, True):
        sides |= {f'`{run.__name__}`{", `--amp`" * amp}': partial(run, amp) for run in (fit, predict)}
    sides['`fit` again, with cached features'] = partial(fit_from_cache, False)
    seconds = in_turns(sides, ROUNDS, warm=False)
    plain = seconds.pop('plain')
    return {
        f'{network}: {side}': Row(
            {
                'seconds': f'{median(own):.1f}',
                'images a second': f'{len(paths) / median(own):.1f}',
                'plain loop': f'{len(paths) / median(plain):.1f}',
                'ratio': with_range(ratios(plain, own)),
            }
        )
        for side, own in seconds.items()
    }


def main() -> None:
    args = benchmark_parser(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as tempfile.tempdir, contextlib.redirect_stdout(sys.stderr):
        rows = rows_of('ResNet-18') | rows_of('DINOv2-small')
    report('speed_photos', rows, f"240 of TrashNet's photos, {torch.get_num_threads()} threads", args.record)


if __name__ == '__main__':
    main()
