import pytest
import torch

from mmcaam.evaluation import BalancedAccuracy, ContextAccuracy, ShotAccuracy
from mmcaam.evaluation.tables import results_table


def test_context_accuracy_by_group_leaves_out_an_empty_one():
    metric = ContextAccuracy()
    outcomes = [('frequent', 1), ('unseen', 1), ('unseen', 0), ('unseen', 2)]
    label = torch.tensor([1])
    metric.process(
        None, [dict(context_group=g, gt_label=label, pred_label=torch.tensor([p])) for g, p in outcomes]
    )
    assert metric.evaluate(4) == pytest.approx({'context/frequent': 100, 'context/unseen': 100 / 3})


def test_table_gives_mean_and_deviation():
    runs = {'one': [{'a': 50.0}], 'three': [{'a': 1.0, 'b': 2.0}, {'a': 2.0}, {'a': 3.0}]}
    assert results_table(runs, {'first': 'a', 'second': 'b'}).splitlines() == [
        '|       |     first | second |',
        '| ----- | --------: | -----: |',
        '| one   |      50.0 |        |',
        '| three | 2.0 ± 1.0 |    2.0 |',
    ]


def test_class_metrics_average_over_classes_and_leave_out_an_empty_bucket():
    outcomes = [(0, 0), (0, 0), (0, 0), (1, 0), (2, 2), (2, 0), (3, 3)]
    samples = [dict(gt_label=label, pred_label=guess, pred_score=torch.zeros(5)) for label, guess in outcomes]
    results = {}
    for metric in (BalancedAccuracy(), ShotAccuracy(class_counts=[101, 100, 20, 500, 19])):
        metric.process(None, samples)
        results |= metric.evaluate(len(samples))
    assert results == {'accuracy/balanced': 62.5, 'shot/many': 100, 'shot/medium': 25}
