"""Time `mmcaam fit` on phone-sized photos, with an empty cache, and take its peak memory."""

import io
import os
import subprocess
import sys
import time
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from image_collections import NUM_CLASSES, draw
from PIL import ExifTags, Image
from records import Cell, Row, benchmark_parser, record_name, report

PHOTO_SIZE = (4032, 3024)
# An EXIF orientation, and the step in which a JPEG counts its blocks' brightness, which sets its contrast.
VARIANTS = list(product(range(1, 9), range(3, 8)))
BRIGHTNESS_TABLE = b'\xff\xdb\x00\x43\x00'


def write_photos(root: Path, count: int) -> list[Path]:
    """Enlarge real photos, and add the grain that gives a phone's JPEG its size and its time to decode.

    Encoding is slow, so each is stored with 40 headers, which make different images of it.
    """
    grain = Image.fromarray(np.random.default_rng(0).integers(256, size=PHOTO_SIZE[::-1], dtype=np.uint8))
    grain, paths = grain.convert('RGB'), []
    for number in range(-(-count // len(VARIANTS))):
        row, label = divmod(number, NUM_CLASSES)
        own = [root / f'{label}/{row}_{variant}.jpg' for variant in range(len(VARIANTS))]
        paths += own
        if own[-1].exists():
            continue
        own[0].parent.mkdir(parents=True, exist_ok=True)
        photo = draw('families', 'report', label, row, typical=False).resize(
            PHOTO_SIZE, Image.Resampling.BILINEAR
        )
        Image.blend(photo, grain, 0.06).save(encoded := io.BytesIO(), 'JPEG', quality=85, exif=_exif(1))
        for path, (orientation, step) in zip(own, VARIANTS, strict=True):
            content = bytearray(encoded.getvalue().replace(_exif(1), _exif(orientation), 1))
            content[content.index(BRIGHTNESS_TABLE) + len(BRIGHTNESS_TABLE)] = step
            path.write_bytes(content)
    return paths[:count]


def _exif(orientation: int) -> bytes:
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return exif.tobytes()


def time_and_memory(command: list[str], cache: str) -> dict[str, Cell]:
    """Run a command of mmcaam in a process of its own."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, '-c', 'from mmcaam.cli import main; main()', *command],
        env=os.environ | {'MMCAAM_CACHE': cache},
        stdout=sys.stderr,
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f'mmcaam {command[0]} failed.')
    seconds, peak = time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9
    return {'time (s)': f'{seconds:,.0f}', 'memory (GB)': f'{peak:.2f}'}


def measure(paths: list[Path], backbone: str) -> Row:
    with TemporaryDirectory() as folder:
        photos = Path(folder, 'photos.csv')
        photos.write_text(
            '\n'.join(['path,label', *(f'"{path.absolute()}",{path.parent.name}' for path in paths)])
        )
        cost = time_and_memory(['fit', str(photos), '--out', f'{folder}/run', '--backbone', backbone], folder)
    megabytes = sum(path.stat().st_size for path in paths) / len(paths) / 1e6
    return Row({'MB each': f'{megabytes:.1f}', **cost})


def main() -> None:
    parser = benchmark_parser(__doc__)
    parser.add_argument(
        '--out', type=Path, default=Path('work_dirs/photos'), help='where the photos are kept'
    )
    parser.add_argument('--backbone', default='facebook/dinov2-small')
    parser.add_argument('--counts', type=int, nargs='+', default=[1000, 10000])
    args = parser.parse_args()
    paths = write_photos(args.out, max(args.counts))
    rows = {f'{count:,} photos': measure(paths[:count], args.backbone) for count in args.counts}
    report(record_name('photos', args.backbone), rows, 'one run each', args.record)


if __name__ == '__main__':
    main()
