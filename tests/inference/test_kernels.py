"""Each CPU stand-in gives what the layer that it replaces gives."""

import pytest
import torch
from torch import nn

from mmshadow.engine.precision import fast_dtype
from mmshadow.inference.fusion import fuse
from mmshadow.inference.kernels import IntegerConv, PackedAttend, PairedSweeps
from mmshadow.models.layers.attention import Attend
from mmshadow.models.layers.sweeps import Sweeps

native_bf16 = pytest.mark.skipif(
    fast_dtype(torch.device("cpu")) != torch.bfloat16, reason="needs a CPU with bf16"
)


@pytest.fixture(autouse=True)
def integers_at_any_size(monkeypatch):
    monkeypatch.setattr("mmshadow.inference.kernels.INTEGER_PRODUCTS", 0)


def relative_error(found, expected):
    return (found.float() - expected).norm() / expected.norm().clamp(min=1e-6)


@native_bf16
@torch.no_grad()
def test_an_integer_convolution_follows_the_range_of_each_input():
    conv = nn.Conv2d(64, 256, 3, stride=2, padding=2, dilation=2)
    fast, x = IntegerConv(conv, "relu"), torch.randn(2, 64, 9, 12)
    for given in (x.relu(), x, 1e4 * x, -x.abs(), x.abs() + 3, 0 * x, x[:1, :, :5].relu()):
        assert relative_error(fast(given), conv(given).relu()) < 0.02


@native_bf16
@pytest.mark.parametrize("reach", [0, 0.3, 1, 3, 20])
def test_attention_holds_for_small_and_large_logits(reach):
    query, key, value = (torch.randn(2, width, 9, 11).bfloat16() for width in (8, 8, 20))
    query = query * reach
    expected = Attend()(query.float(), key.float(), value.float())
    tolerance = 0.02 if reach <= 3 else 0.1
    assert relative_error(PackedAttend()(query, key, value), expected) < tolerance


@torch.no_grad()
def test_paired_sweeps_equal_four_grus():
    sweeps, x = Sweeps(16), torch.randn(2, 16, 5, 7)
    torch.testing.assert_close(PairedSweeps(sweeps)(x), sweeps(x))


@pytest.mark.parametrize("geometry", [(2, 2, 0), (3, 3, 0), (4, 2, 1)])
def test_a_transposed_convolution_survives_fusion(geometry):
    model = nn.Sequential(nn.ConvTranspose2d(4, 6, *geometry), nn.BatchNorm2d(6), nn.ReLU()).eval()
    model[1].running_mean += 0.1
    x = torch.randn(2, 4, 5, 7)
    expected = model(x)
    fuse(model, lambda: [model(x)], torch.float32)
    torch.testing.assert_close(model(x), expected)


@native_bf16
@torch.no_grad()
def test_the_ends_of_an_input_range_never_wrap_round():
    conv = nn.Conv2d(64, 64, 1, bias=False)
    nn.init.dirac_(conv.weight)
    fast = IntegerConv(conv, "none")
    for low in torch.linspace(-3, -0.01, 300).tolist():
        x = torch.linspace(low, 1, 64).view(1, 64, 1, 1)
        assert (fast(x) - x).abs().max() < 0.02 * (1 - low)
