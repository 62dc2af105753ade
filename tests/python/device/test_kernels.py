"""Sizes at which the CPU kernels cut their work into blocks and threads, unlike the samples."""

import opwright
import pytest
import torch
from torch import nn
from torch.nn import functional as F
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
