from collections import Counter

import pytest
import torch

from mmcaam.datasets import SplitSampler
from mmcaam.structures import NO_SPLIT


def skewed_sampler(**kwargs):
    sampler = SplitSampler(range(1024), 4, seed=0, **kwargs)
    sampler.splits = torch.tensor([0] * 900 + [1] * 100 + [2] * 20 + [3] * 4)[torch.randperm(1024)]
    return sampler


def test_every_batch_has_the_papers_32_from_each_split_and_128_uniform():
    sampler = skewed_sampler(uniform_share=0.5)
    draws = list(sampler)
    assert len(draws) == len(sampler) == 1024
    for start in range(0, 1024, 256):
        counts = Counter(draw.split for draw in draws[start : start + 256])
        assert counts == {0: 32, 1: 32, 2: 32, 3: 32, NO_SPLIT: 128}
    assert all(sampler.splits[draw.sample] == draw.split for draw in draws if draw.split != NO_SPLIT)
    assert len({draw.sample for draw in draws if draw.split == NO_SPLIT}) == 512


def test_a_split_is_used_up_before_a_sample_comes_again():
    draws = list(skewed_sampler())
    assert set(Counter(draw.sample for draw in draws if draw.split == 1).values()) == {2, 3}


def test_repeats_lengthen_the_epoch():
    sampler = SplitSampler(range(40), 4, repeats=3, seed=0)
    assert Counter(draw.sample for draw in sampler) == dict.fromkeys(range(40), 3)


def test_draws_depend_on_the_epoch_alone():
    sampler = skewed_sampler()
    first = list(sampler)
    assert list(sampler) == first
    sampler.set_epoch(1)
    assert list(sampler) != first


@pytest.mark.parametrize('world_size', [2, 4])
def test_ranks_get_all_splits_and_different_samples(world_size):
    sampler = SplitSampler(range(400), 4, seed=0)
    sampler.world_size = world_size
    seen = []
    for sampler.rank in range(world_size):
        draws = list(sampler)
        assert [draw.split for draw in draws[:4]] == [0, 1, 2, 3]
        seen += [draw.sample for draw in draws]
    assert sorted(seen) == list(range(400))


def test_an_empty_split_draws_from_everything():
    sampler = SplitSampler(range(40), 2, seed=0)
    sampler.splits = torch.zeros(40, dtype=torch.long)
    assert len({draw.sample for draw in sampler if draw.split == 1}) == 20
