import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from mmcaam.datasets import WeightedSampler
from mmcaam.datasets.views.sample_list import SampleList


def sampler_of(labels, **settings):
    return WeightedSampler(
        SampleList([{'gt_label': label} for label in labels], 'abc', ()), seed=0, **settings
    )


def counts(sampler):
    return np.bincount([draw.sample for draw in sampler], minlength=sampler.num_samples)


@given(st.lists(st.integers(0, 50), min_size=1, max_size=40).filter(any))
def test_each_sample_comes_as_often_as_its_weight_says(weights):
    sampler = sampler_of([0] * len(weights))
    sampler.weights = torch.tensor(weights)
    assert np.abs(counts(sampler) - len(weights) * np.array(weights) / sum(weights)).max() < 1


def test_a_share_of_each_class_is_never_drawn_and_the_epoch_keeps_its_length():
    labels = np.array([0, 1] * 10 + [1] * 10 + [2])
    sampler = sampler_of(labels, held_out=0.2)
    assert labels[sampler.held_out].tolist().count(0) == 2
    assert labels[sampler.held_out].tolist().count(1) == 4
    assert np.flatnonzero(counts(sampler) == 0).tolist() == sampler.held_out.tolist()
    assert counts(sampler).sum() == 31


def test_ranks_share_one_epoch():
    samplers = [sampler_of([0] * 10) for _ in range(2)]
    for rank, sampler in enumerate(samplers):
        sampler.rank, sampler.world_size = rank, 2
    assert sum(map(counts, samplers)).tolist() == [1] * 10
