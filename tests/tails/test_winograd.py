"""The benchmarks' convolution, against torch's own."""

import importlib
import shutil

import pytest
import torch
from torch import nn

from support import ROOT

pytestmark = pytest.mark.skipif(not shutil.which('cc'), reason='needs a C compiler')


@pytest.fixture
def kernel(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / 'tools/benchmarks')
    torch.manual_seed(0)
    threads = torch.get_num_threads()
    yield importlib.import_module('winograd')
    torch.set_num_threads(threads)


def results(layer, images, gradient):
    output = layer(images)
    return output, *torch.autograd.grad(output, (images, layer.weight), gradient)


@pytest.mark.parametrize('threads', [1, 2])
@pytest.mark.parametrize('layout', [torch.contiguous_format, torch.channels_last])
# One tile; a last block of tiles that is not full; whole blocks.
@pytest.mark.parametrize(
    ('shape', 'outputs'), [((1, 16, 4, 4), 16), ((7, 16, 8, 12), 32), ((4, 64, 16, 16), 48)]
)
def test_output_and_gradients_are_torchs_own(kernel, shape, outputs, layout, threads):
    torch.set_num_threads(threads)
    layer = nn.Conv2d(shape[1], outputs, 3, padding=1, bias=False).to(memory_format=layout)
    images = torch.randn(shape).contiguous(memory_format=layout).requires_grad_()
    gradient = torch.randn(shape[0], outputs, *shape[2:])
    with kernel.winograd():
        ours = results(layer, images, gradient)
    assert 'winograd' in ours[0].grad_fn.name()
    for own, exact in zip(ours, results(layer.double(), images.double(), gradient.double()), strict=True):
        assert (own - exact).abs().max() < 2e-5 * exact.abs().max()


@pytest.mark.parametrize(
    ('changes', 'side', 'rounded'),
    [
        (dict(stride=2), 8, False),
        (dict(bias=True), 8, False),
        (dict(groups=2), 8, False),
        (dict(dilation=2), 8, False),
        (dict(padding_mode='reflect'), 8, False),
        (dict(out_channels=24), 8, False),
        ({}, 6, False),
        ({}, 8, True),
    ],
)
def test_other_convolutions_stay_with_torch(kernel, changes, side, rounded):
    layer = nn.Conv2d(**dict(in_channels=16, out_channels=16, kernel_size=3, padding=1, bias=False) | changes)
    images = torch.randn(2, 16, side, side)
    with torch.autocast('cpu', enabled=rounded):
        usual = layer(images)
        with kernel.winograd():
            assert torch.equal(layer(images), usual)
