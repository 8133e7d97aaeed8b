import pytest

from mmcaam.datasets import Waterbirds
from mmcaam.datasets.inspection import columns
from mmcaam.evaluation import GroupAccuracy
from mmcaam.utils.errors import UserError
from support import write_waterbirds


@pytest.fixture
def metadata(tmp_path, monkeypatch):
    monkeypatch.setenv('MMCAAM_DATA', str(tmp_path))
    return write_waterbirds(tmp_path)


def read(split='val'):
    return list(zip(*columns(Waterbirds(split), 'img_path', 'gt_label', 'context'), strict=True))


def test_a_split_has_its_own_rows(metadata):
    cells = [(0, 0), (0, 0), (0, 1), (0, 1), (1, 0), (1, 0), (1, 1), (1, 1)]
    assert read() == [
        (str(metadata.parent / f'00{y}.Bird, common/Bird_{number}.jpg'), y, place)
        for number, (y, place) in enumerate(cells, 9)
    ]


def test_the_archives_own_folder_is_found(metadata, tmp_path):
    metadata.parent.rename(tmp_path / 'unpacked')
    metadata.parent.mkdir()
    (tmp_path / 'unpacked').rename(metadata.parent / 'waterbird_complete95_forest2water2')
    assert len(read()) == 8


@pytest.mark.parametrize(
    'resave',
    [
        lambda text: '\ufeff' + text.replace('\n', '\r\n'),
        lambda text: text.replace(',', ';').replace('; common', ', common'),
        lambda text: text.replace(',', '\t').replace('\t common', ', common'),
        lambda text: 'Waterbirds, all rows\n\n' + text.replace('\n', '\n,,,,,\n'),
        lambda text: text.replace('img_filename,y', ' Img Filename , Y'),
        lambda text: text.replace(',1,', ',1.0,').replace('common/', 'common\\'),
    ],
)
def test_a_list_that_was_saved_again_reads_the_same(metadata, resave):
    clean = read()
    metadata.write_text(resave(metadata.read_text()), newline='')
    assert read() == clean


@pytest.mark.parametrize(
    ('old', 'new', 'message'),
    [
        (',place,', ',where,', 'no header with the columns img_filename, y, place, split'),
        ('img_id', 'y', "two columns named 'y'"),
        ('_9.jpg",0', '_9.jpg",2', "line 10 has y = '2'"),
        ('_9.jpg",0,1', '_9.jpg",0,val', "line 10 has split = 'val'"),
        ('Bird_9.jpg', 'Bird_99.jpg', 'not beside it.*\n  line 10'),
        ('"', '', 'line 2 has more cells than the header'),
    ],
)
def test_a_broken_list_is_named(metadata, old, new, message):
    metadata.write_text(metadata.read_text().replace(old, new))
    with pytest.raises(UserError, match=message):
        read()


def test_a_missing_list_is_named(metadata):
    metadata.unlink()
    with pytest.raises(UserError, match=r'Waterbirds was not found(.|\n)*metadata.csv'):
        read()


def test_group_accuracy():
    rows = [(0, 0, 4, 4), (0, 1, 2, 1), (1, 0, 1, 0), (1, 1, 4, 3)]
    metric = GroupAccuracy(min_size=2, weights=[5, 2, 2, 1])
    for label, context, size, hits in reversed(rows):
        predictions = [label] * hits + [1 - label] * (size - hits)
        metric.process(None, [dict(gt_label=label, context=context, pred_label=one) for one in predictions])
    assert metric.evaluate(11) == {'context/worst': 0, 'context/unbiased': 75, 'context/weighted': 67.5}
