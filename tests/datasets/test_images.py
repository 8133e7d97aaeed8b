import numpy as np
import pytest
from PIL import ExifTags, Image

from mmcaam.datasets.images import read_image
from mmcaam.datasets.inspection import check_images
from mmcaam.utils.errors import UserError
from support import write_image

GREY = np.arange(0, 240, 10, dtype=np.uint8).reshape(4, 6)
RGB = np.stack([GREY] * 3, 2)


@pytest.mark.parametrize('image_format', ['PNG', 'TIFF', 'BMP', 'GIF', 'WEBP'])
def test_the_format_comes_from_the_content(tmp_path, image_format):
    Image.fromarray(GREY).save(tmp_path / 'a.asp', image_format, lossless=True)
    assert np.array_equal(read_image(tmp_path / 'a.asp'), RGB)


def test_sixteen_bits_are_scaled_down(tmp_path):
    Image.fromarray(GREY.astype(np.uint16) * 257).save(tmp_path / 'a.png')
    assert np.array_equal(read_image(tmp_path / 'a.png'), RGB)


def test_a_rotated_photo_is_upright(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(RGB)).save(tmp_path / 'a.png', exif=exif)
    assert np.array_equal(read_image(tmp_path / 'a.png'), RGB)


def test_transparency_is_white(tmp_path):
    Image.new('RGBA', (2, 2), (255, 0, 0, 0)).save(tmp_path / 'a.png')
    assert (read_image(tmp_path / 'a.png') == 255).all()


def test_a_large_jpeg_is_decoded_no_smaller_than_asked(tmp_path):
    write_image(tmp_path / 'a.jpg', size=(1000, 600))
    assert read_image(tmp_path / 'a.jpg', min_edge=224).shape == (300, 500, 3)


def test_the_scan_names_every_bad_file(tmp_path):
    for name in ('good.jpg', 'cut.jpg'):
        write_image(tmp_path / name, size=(200, 200))
    (tmp_path / 'cut.jpg').write_bytes((tmp_path / 'good.jpg').read_bytes()[:5000])
    (tmp_path / 'empty.jpg').touch()
    (tmp_path / 'page.jpg').write_text('<html>')
    names = ['good.jpg', 'cut.jpg', 'empty.jpg', 'page.jpg', 'gone.jpg']
    with pytest.raises(UserError) as error:
        check_images([str(tmp_path / name) for name in names])
    assert [name for name in names if name in str(error.value)] == names[1:]
