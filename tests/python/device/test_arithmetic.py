"""Arithmetic is done as it is written: not regrouped, fused or flushed."""

import math

import pytest
import torch
from torch.nn import functional as F
from twins import assert_same

from tools.exact_programs.judge import difference, faults
from tools.exact_programs.writer import Program

pytestmark = pytest.mark.policy("always", "never")

EXACT = {"rtol": 0, "atol": 0}


@pytest.mark.parametrize(
    ("way", "seeds"),
    [("device", range(40)), ("compiled", range(40, 52)), ("archive", range(52, 72))],
)
def test_random_programs_are_exact(way, seeds):
    assert list(faults(way, seeds)) == []


@pytest.mark.parametrize(
    ("line", "wrong"),
    [
        ("v0 / 3", lambda x: x * (1 / 3)),
        ("v0 * v0 - v0", lambda x: (x.double() * x - x).float()),
        ("v0 * 1e-40", lambda x: x * 0),
        ("v0 * -0.0", lambda x: x * 0),
    ],
)
def test_one_wrong_bit_is_a_fault(line, wrong):
    x = torch.linspace(1, 2, 50)
    program = Program(0, [x], [line], [1])
    assert not difference(program, program.function()(x))
    assert difference(program, [wrong(x)])


def test_an_epsilon_survives_a_difference():
    assert_same(lambda z: -torch.log(1 - z.sigmoid() + 1e-8), torch.tensor([0.0, 20.0]))


def test_the_gradient_of_a_quotient_of_large_or_small_numbers():
    def gradient(x):
        return torch.autograd.grad((x.exp() / x.exp().sum(1, keepdim=True))[:, 0].sum(), x)

    assert_same(gradient, torch.tensor([[50.0, 51.0], [-60.0, -61.0]], requires_grad=True))


def test_inverses_do_not_cancel():
    def round_trips(x):
        return (
            x.exp().log(),
            x.log().exp(),
            x.exp() * (-x).exp(),
            x.sqrt().square(),
            x.pow(4) ** 0.25,
        )

    assert_same(round_trips, torch.tensor([1.0, 95.0, -120.0, 1e30]))


@pytest.mark.parametrize("length", [5, 40, 5000])
def test_a_value_is_the_same_at_each_use(length):
    def masked(scores, hidden):
        scaled = (scores + hidden * torch.finfo().min) * 128**-0.5
        peaks = (scaled - scaled.amax(1, keepdim=True)).amax(1)
        return scaled.softmax(1), scaled.log_softmax(1), scaled.logsumexp(1), peaks == 0

    assert_same(masked, torch.randn(2, length), torch.tensor([[False], [True]]))


def test_a_complex_number_times_its_conjugate_is_real():
    assert_same(lambda z: (z * z.conj()).imag.abs().sum(), torch.tensor([0.1 + 0.3j] * 32), **EXACT)


def test_the_mean_of_equal_values_is_that_value():
    def means(x):
        parts = [x[:count] for count in (7, 41, 47, 55, 83)]
        pooled = F.avg_pool1d(x[None], 41), F.adaptive_avg_pool1d(x[None, :41], 1)
        return [(part.mean(), part.var(), F.mse_loss(part, 0 * part)) for part in parts], pooled

    assert_same(means, torch.ones(83), **EXACT)


@pytest.mark.parametrize("length", [7, 41, 768])
def test_a_norm_of_equal_values_is_zero(length):
    x = torch.tensor([[3.3], [-0.7], [1001.1]]).repeat(1, length)
    assert_same(lambda x: F.layer_norm(x, (length,), eps=1e-12), x, **EXACT)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16])
def test_denormals_are_kept(dtype):
    info = torch.finfo(dtype)

    def results(x, exponents, tail):
        pointwise = x.log(), x.log2(), x.sqrt(), x.rsqrt(), x.sign(), x > 0, x**0.75, x.tanh()
        many = x.expand(64, -1).repeat(1, 16)
        # Processors' own `bfloat16` products flush.
        wide = many.float() if dtype == torch.bfloat16 else many
        sums = many.sum(1), many.amax(0), wide @ torch.ones_like(wide).T, x.cumsum(0), x.sort()[0]
        return pointwise, sums, exponents.exp(), (exponents / math.log(2)).exp2(), tail.erfc()

    x = torch.tensor([1 / 2, 1 / 16, 0, 1 / 64], dtype=dtype) * info.tiny
    exponents = torch.tensor([2, -0.1, -1, -3], dtype=dtype) + math.log(info.tiny)
    rtol = {torch.float32: 1.3e-6, torch.float64: 1e-7, torch.bfloat16: 1.6e-2}[dtype]
    assert_same(results, x, exponents, (-exponents).sqrt(), rtol=rtol, atol=info.tiny * info.eps)


def test_complex_denormals_are_kept():
    z = torch.tensor([1e-40 + 1e-40j, -1e-42 + 0j, 0j, -90 + 1j])
    assert_same(lambda z: (z.log(), z[3].exp() * 1e38), z)


def test_the_entropy_of_denormal_probabilities():
    def entropies(p, scores):
        return (p * (p + 1e-40).log()).sum(), (scores.softmax(0) * scores.softmax(0).log()).sum()

    assert_same(entropies, torch.tensor([0.0, 0.25, 0.75]), torch.tensor([0.0, 90.0, 90.0]))


def test_a_run_leaves_the_flushing_of_its_thread_as_it_was():
    if not torch.set_flush_denormal(True):
        pytest.skip("this processor cannot flush")
    try:
        (torch.ones(2).to("opwright") * 3).cpu()
        assert (torch.tensor(1e-30) * 1e-10).view(torch.int32) == 0
    finally:
        torch.set_flush_denormal(False)


def test_nan_survives_a_maximum_of_constants():
    def results(x):
        one, quotient = x.new_ones(4), x.new_zeros(4) / x.new_zeros(4)
        nans = x.new_empty(0, 4).mean(0), quotient, -quotient, torch.cat([quotient, x])[:4]
        return [(nan.relu(), nan.clamp(0, 1), nan.maximum(one), one.minimum(nan)) for nan in nans]

    assert_same(results, torch.ones(4))


def transposed_convolutions(x, weight):
    """PyTorch's own loops add up the products that exist, where oneDNN's may multiply padding."""
    with torch.backends.mkldnn.flags(enabled=False):
        image = x.clone().requires_grad_()
        y = F.conv2d(image, weight, stride=2, padding=1)
        return (
            F.conv_transpose2d(x, weight),
            F.conv_transpose2d(x, weight, stride=2, padding=1, output_padding=1),
            F.conv_transpose2d(x, weight[:, :1], stride=3, dilation=2, groups=4),
            F.conv_transpose2d(x, weight[:, :2], groups=2),
            F.conv_transpose2d(x, weight[..., :1, :1], stride=2),
            F.conv_transpose1d(x[:, :, 0], weight[:, :, 0], stride=2),
            torch.autograd.grad(y, image, torch.ones_like(y)),
        )


@pytest.mark.filterwarnings("ignore:TF32")
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_an_infinite_weight_makes_no_nan_at_a_border(dtype):
    """`float32` goes to the kernels, and `float64` to plain StableHLO."""
    x, weight = (torch.randint(-2, 4, sizes).to(dtype) for sizes in ((2, 4, 5, 6), (4, 4, 3, 3)))
    weight[0, 0, 0, 0], weight[1, 0, 2, 1], weight[3, 1, 0, 2] = math.inf, -math.inf, math.nan
    x[1, 0, 2, 2] = -math.inf
    assert_same(transposed_convolutions, x, weight, **EXACT)


def test_gradients_at_nan():
    functions = [
        F.hardtanh,
        F.relu6,
        F.softshrink,
        F.hardshrink,
        F.elu,
        F.selu,
        F.hardswish,
        F.relu,
    ]
    functions.append(lambda x: F.multi_margin_loss(x, x.new_zeros((), dtype=torch.int64)))
    x = torch.full((64,), math.nan, requires_grad=True)
    assert_same(lambda x: [torch.autograd.grad(f(x).sum(), x) for f in functions], x)
