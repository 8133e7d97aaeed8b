from collections import Counter

import pytest
from PIL import Image, ImageDraw

from folder_support import picture, write_classes
from mmcaam.apis.intake import take_in
from mmcaam.datasets.collections.collection import read_collection
from mmcaam.utils.errors import UserError

BOTH = dict(red=2, blue=1)


def counts(root, **options):
    parts = read_collection(root, **options).items()
    return {part: Counter(picture.label for picture in pictures) for part, pictures in parts if pictures}


def put(path, image=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    (image or picture('grey', 0)).save(path, None if path.suffix in ('.png', '.jpg') else 'PNG')


@pytest.mark.parametrize(
    ('train', 'test'),
    [
        ('training_set', 'test_set'),
        ('seg_train/seg_train', 'seg_test/seg_test'),
        ('train_images', 'Test Images'),
        ('train2017', 'testset'),
        ('BirdsTrain', 'birds-test'),
        ('archive/birds/train/images', 'archive/birds/test/images'),
    ],
)
def test_parts_go_by_many_names(tmp_path, train, test):
    write_classes(tmp_path / train, BOTH)
    write_classes(tmp_path / test, dict(red=1))
    assert counts(tmp_path) == dict(train=BOTH, test=dict(red=1))


def test_parts_may_be_inside_the_classes(tmp_path):
    write_classes(tmp_path, BOTH, names=dict(red='red/train', blue='blue/train'))
    put(tmp_path / 'red/test/0.png')
    assert counts(tmp_path) == dict(train=BOTH, test=dict(red=1))


@pytest.mark.parametrize(
    'folders',
    [('train_station/a', 'bus/a'), ('train_station', 'test_tube'), ('valid', 'invalid'), ('bullet_train/a',)],
)
def test_a_class_may_sound_like_a_part(tmp_path, folders):
    for folder in folders:
        put(tmp_path / folder / '0.png')
    assert counts(tmp_path) == dict(train={folder.split('/')[0]: 1 for folder in folders})


@pytest.mark.parametrize(
    'stray', ['preview.png', 'train/preview.png', 'test/0.png', 'seg_pred/seg_pred/0.png']
)
def test_images_without_a_class_are_named_and_passed_over(tmp_path, stray):
    write_classes(tmp_path / 'train', BOTH)
    write_classes(tmp_path / 'val', BOTH)
    put(tmp_path / stray)
    assert counts(tmp_path) == dict(train=BOTH, val=BOTH)
    (line,) = read_collection(tmp_path).passed_over
    assert line.startswith(str(tmp_path / stray.split('/')[0]))


def test_labels_in_file_names_are_refused(tmp_path):
    for name in ('train/climbing_0.jpg', 'train/diving_1.jpg', 'test/climbing_2.jpg'):
        put(tmp_path / name)
    with pytest.raises(UserError, match=r'train/ has no class folders.*climbing_0'):
        read_collection(tmp_path)


def test_litter_links_and_earlier_runs_are_no_data(tmp_path):
    data = write_classes(tmp_path / 'data', BOTH)
    for name in (
        '#recycle',
        'red/@__thumb',
        'lost+found',
        'old',
        'red/check',
        'new',
        '_unlabelled',
        '../other',
    ):
        put(data / name / '0.png')
    for name in ('old/config.py', 'old/train.json', 'red/check/metrics.json', 'red/check/report.html'):
        (data / name).touch()
    for link, target in {'up': '..', 'red/up': '..', 'blue/top': '../..', 'latest': 'red'}.items():
        (data / link).symlink_to(target)
    assert counts(data, out=data / 'new') == dict(train=BOTH)


def test_a_link_to_images_elsewhere_is_followed(tmp_path):
    write_classes(tmp_path / 'store', BOTH)
    (tmp_path / 'data').mkdir()
    for name in BOTH:
        (tmp_path / 'data' / name).symlink_to(tmp_path / 'store' / name)
        (tmp_path / 'store' / name / 'back').symlink_to(tmp_path / 'data')
    assert counts(tmp_path / 'data') == dict(train=BOTH)


@pytest.mark.parametrize('name', ['x.png', 'x_mask.png', 'masks/x.png'])
def test_a_mask_is_passed_over_and_a_photo_of_that_name_is_not(tmp_path, name):
    mask = Image.new('L', (48, 48))
    ImageDraw.Draw(mask).ellipse((8, 8, 40, 40), 255)
    for folder, second in dict(masked=mask, two=picture('red', 1)).items():
        put(tmp_path / folder / 'x.jpg')
        put(tmp_path / folder / name, second)
    assert counts(tmp_path) == dict(train=dict(masked=1, two=2))
    assert read_collection(tmp_path).passed_over == [f'{tmp_path / "masked" / name}: a mask of x.jpg']


def test_no_class_vanishes_without_a_word(tmp_path, capsys):
    write_classes(tmp_path, BOTH)
    for name in ('saved/1', 'saved/2.jpg_large', 'saved/3.jpg.bak'):
        put(tmp_path / name)
    for name in ('scans/1.pdf', 'raw/1.nef'):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text('x')
    assert take_in(tmp_path, None, []).classes == ['blue', 'red', 'saved']
    told = capsys.readouterr().err
    assert 'scans: no class, since it holds no image, only .pdf' in told
    assert 'no readable image:\n  raw' in told
    assert told.index('  red: 2\n  saved: 2') < told.index('Skipped')
