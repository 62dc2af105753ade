"""Sizes at which the CPU kernels cut their work into blocks and threads, unlike the samples."""

from functools import partial

import opwright
import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torch.utils._pytree import tree_leaves
from twins import assert_same, moved

pytestmark = pytest.mark.policy("always", "never")


def integers(*sizes):
    """Their sums are exact in any order."""
    return torch.randint(-3, 4, sizes).float()


def with_gradients(layer, x):
    x.requires_grad_()
    y = layer(x)
    return y, torch.autograd.grad(y, [x, *layer.parameters()], y.detach().sign())


def test_convolutions_and_their_gradients():
    cases = [
        (nn.Conv2d(64, 128, 3, padding=1), (2, 64, 9, 9)),
        (nn.Conv2d(3, 20, 7, stride=2, padding=3), (2, 3, 33, 30)),
        (nn.Conv2d(40, 64, 1, stride=2), (3, 40, 9, 9)),
        (nn.Conv2d(72, 72, 5, stride=2, padding=2, groups=72), (2, 72, 15, 15)),
        (nn.Conv1d(20, 20, 9, padding=8, dilation=2, groups=20), (2, 20, 700)),
        (nn.ConvTranspose2d(40, 40, 4, stride=2, padding=1, groups=40), (2, 40, 5, 9)),
        (nn.Conv2d(24, 48, 3, dilation=2, groups=24), (1, 24, 12, 12)),
        (nn.Conv2d(32, 64, 3, padding=1, groups=4), (2, 32, 8, 8)),
        (nn.ConvTranspose2d(32, 16, 4, stride=2, padding=1, output_padding=1), (2, 32, 6, 7)),
        (nn.ConvTranspose1d(16, 8, 2, stride=5), (2, 16, 40)),
        (nn.Conv3d(8, 16, 3, stride=(1, 2, 2), padding=1), (1, 8, 4, 7, 7)),
    ]
    for layer, _ in cases:
        for parameter in layer.parameters():
            parameter.data = integers(*parameter.shape)
    cases = [(layer, integers(*sizes)) for layer, sizes in cases]
    assert_same(lambda cases: [with_gradients(*each) for each in cases], cases, rtol=0, atol=0)


def test_products_of_views():
    def products(a, b):
        heads = a.view(2, 65, 4, 75).transpose(1, 2)
        return (
            a @ b,
            b.T @ a.T,
            a[:3] @ b,
            a[0] @ b,
            a.T @ a,
            heads @ heads.mT,
            a[:, :1].expand_as(a) @ b,
        )

    assert_same(products, integers(130, 300), integers(300, 520), rtol=0, atol=0)


@pytest.mark.parametrize(
    "activation", [nn.ReLU, nn.SiLU, nn.GELU, nn.Hardswish, nn.LeakyReLU, nn.Mish]
)
def test_what_follows_a_convolution_or_a_product(activation):
    def block(convolution):
        norm = nn.BatchNorm2d(convolution.out_channels).eval()
        for each in (norm.weight, norm.bias, norm.running_mean, norm.running_var):
            nn.init.uniform_(each, 0.5, 1.5)
        return nn.Sequential(convolution, norm, activation())

    @torch.no_grad()
    def results(expand, spatial, project, linear, x):
        y = x + project(spatial(expand(x)))
        return y, activation()(linear(x.flatten(2))) + y[:, :, 0, :1]

    convolutions = nn.Conv2d(24, 72, 1), nn.Conv2d(72, 72, 3, 1, 1, groups=72), nn.Conv2d(72, 24, 1)
    assert_same(results, *map(block, convolutions), nn.Linear(289, 300), torch.randn(2, 24, 17, 17))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_narrow_weights(dtype):
    def products(x, weight, quantized, scales):
        rows = [x[:count] for count in (1, 5, 70)]
        wide = [F.linear(each.float(), quantized.float()) * scales.float() for each in rows]
        narrow = [each @ quantized.T.to(dtype) * scales for each in rows]
        return wide, narrow, [(F.linear(each, weight), each[:, :130] @ weight) for each in rows]

    x, weight, scales = (integers(*sizes).to(dtype) for sizes in [(70, 200), (130, 200), (130,)])
    quantized = torch.randint(-128, 128, (130, 200), dtype=torch.int8)
    assert_same(products, x, weight, quantized, scales, rtol=0, atol=0)


def test_norms_and_their_gradients():
    cases = [
        (nn.LayerNorm(100), (7, 60, 100)),
        (nn.LayerNorm((9, 130), bias=False), (50, 9, 130)),
        (nn.LayerNorm(20, elementwise_affine=False), (3, 20)),
        (nn.RMSNorm(77), (400, 77)),
        (nn.GroupNorm(4, 8), (3, 8, 5, 4)),
        (nn.BatchNorm1d(3), (10_001, 3)),
        (nn.BatchNorm1d(40, affine=False), (5, 40, 33)),
        (nn.BatchNorm2d(300), (4, 300, 5, 7)),
        (nn.Softmax(-1), (30, 2051)),
        (nn.LogSoftmax(-1), (3000, 5)),
    ]
    for parameter in (each for layer, _ in cases for each in layer.parameters()):
        nn.init.uniform_(parameter, 0.5, 1.5)
    for layer, sizes in cases:
        assert_near_doubles(layer, torch.randn(sizes) + 3)


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU, nn.RNN, partial(nn.RNN, nonlinearity="relu")])
def test_recurrent_layers_and_their_gradients(kind):
    assert_near_doubles(kind(9, 150, bidirectional=True), torch.randn(6, 53, 9))
    with torch.no_grad():
        assert_same(lambda layer, x: layer(x), kind(9, 70), torch.randn(6, 3, 9))
    assert_near_doubles(kind(5, 64, 2, bias=False, batch_first=True), torch.randn(1, 7, 5))


def assert_near_doubles(layer, x):
    """In a long sum, PyTorch's own `float32` is no yardstick."""

    def results(layer, x):
        outputs = tree_leaves(layer(x.requires_grad_()))
        waves = (torch.arange(y.numel()).sin().view(y.shape).to(y) for y in outputs)
        gradients = torch.autograd.grad(outputs, [x, *layer.parameters()], list(waves))
        return [*outputs, *gradients, *layer.buffers()]

    actual = results(*moved((layer, x)))
    for own, exact in zip(actual, results(layer.double(), x.double()), strict=True):
        most = 1e-5 * max(1, exact.abs().max().item())
        torch.testing.assert_close(own.cpu().to(exact), exact, rtol=0, atol=most)
    assert not opwright.report().fallbacks


def test_a_frozen_convolution_can_be_read_and_trained_afterwards():
    def program(layer, x):
        with torch.no_grad():
            first = layer(x).cpu().to(x)
        saved = layer.weight.detach().cpu().clone().to(x)
        layer(x).sum().backward()
        with torch.no_grad():
            layer.weight -= layer.weight.grad.sign()
            return first, saved, layer(x)

    layer = nn.Conv2d(8, 128, 3, bias=False)
    layer.weight.data = integers(128, 8, 3, 3)
    assert_same(program, layer, integers(1, 8, 6, 6), rtol=0, atol=0)


def test_many_tiny_products():
    assert_same(torch.bmm, integers(500, 3, 4), integers(500, 4, 2), rtol=0, atol=0)


def test_nan_and_infinity_reach_only_their_own_results():
    x, weight = integers(2, 24, 40, 40), integers(24, 24, 3, 3)
    x[0, 3, 0, 0], x[1, 5, 20, 39] = torch.nan, torch.inf

    def results(x, weight):
        spread = F.conv_transpose2d(x, weight, stride=2), F.conv2d(x, weight, padding=1)
        return spread, x.sum((2, 3)), x.amax((0, 3)), x.flatten(2).softmax(2), x @ x.mT

    assert_same(results, x, weight)


def test_a_bad_index_among_many_is_named():
    indices = torch.zeros(20_000, dtype=torch.int64)
    indices[12_345] = 77
    with pytest.raises(IndexError, match="77"):
        F.embedding(*moved((indices, torch.randn(5, 2)))).cpu()


@pytest.mark.policy("always")
def test_the_best_few_of_a_host_result_compile_nothing():
    def doubled_first_two(count):
        found = (torch.arange(16) < count).to("opwright").nonzero()
        return (found[:2] * 2).tolist()

    doubled_first_two(5)
    opwright.reset_report()
    assert [doubled_first_two(count) for count in (6, 9, 16)] == [[[0], [2]]] * 3
    assert opwright.report().compiles == 0
