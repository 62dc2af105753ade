"""Ops that reach the device whole have each derivative that they have on the CPU, and no other."""

import pytest
import torch
from entries import arguments, reported
from opwright._private import op_named, tree_leaves, tree_map_only
from opwright_core import _native
from torch import func, nn
from torch.autograd import forward_ad
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.utils.rnn import PackedSequence
from twins import assert_same, moved

pytestmark = pytest.mark.filterwarnings("ignore:There is a performance drop")


def floats(tree):
    leaves = (leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor))
    return [leaf for leaf in leaves if leaf.is_floating_point()]


def energy(outputs):
    return sum(output.square().sum() for output in floats(outputs))


def tangents(duals):
    return [forward_ad.unpack_dual(dual).tangent for dual in floats(duals)]


def with_tangent(x):
    return forward_ad.make_dual(x, x.detach().cos())


def penalty(function, inputs):
    loss = energy(function(*inputs))
    slopes = torch.autograd.grad(loss, inputs, create_graph=True)
    return torch.autograd.grad(loss + energy(slopes), inputs)


def forward_mode(function, inputs):
    with torch.no_grad(), forward_ad.dual_level():
        return tangents(function(*map(with_tangent, inputs)))


def tangent_of_a_gradient(function, inputs):
    output = floats(function(*inputs))[0]
    with forward_ad.dual_level():
        return tangents(torch.autograd.grad(output, inputs[0], with_tangent(output.detach())))


def batch_of_gradients(function, inputs):
    output = floats(function(*inputs))[0]
    seeds = torch.stack([output, output.cos()]).detach()
    return torch.autograd.grad(output, inputs[0], seeds, is_grads_batched=True)


def functional_gradient(function, inputs):
    return func.grad(lambda x: energy(function(x, *inputs[1:])))(inputs[0])


def hessian(function, inputs):
    return func.hessian(lambda x: energy(function(x, *inputs[1:])))(inputs[0])


EAGER = [penalty, forward_mode, tangent_of_a_gradient, batch_of_gradients]


def smallest_sample(name):
    def size(sample):
        counts = [x.numel() for x in floats(arguments(name, sample, "cpu"))]
        return 0 in counts, sum(counts)

    return min(reported()[name]["entry"]["samples"], key=size)


def derivative(way, name, device):
    """Of a sample in `float64`, or else the error."""
    given = arguments(name, smallest_sample(name), device)

    def function(*inputs):
        remaining = iter(inputs)
        replaced = tree_map_only(
            torch.Tensor, lambda x: next(remaining) if x.is_floating_point() else x, given
        )
        return op_named(name)(**replaced)

    try:
        return moved(way(function, [x.double().requires_grad_() for x in floats(given)]), "cpu")
    except RuntimeError as error:
        return type(error), str(error).partition("\n")[0]


@pytest.mark.parametrize("way", [*EAGER, functional_gradient, hessian])
@pytest.mark.parametrize("name", [name for name, *_ in _native.own_gradients()])
def test_each_entry_with_a_backward_gives_the_cpus_derivative_or_its_error(name, way):
    actual = derivative(way, name, "opwright")
    # The CPU's flash kernel has only a gradient, and the device has what the expansion has.
    with sdpa_kernel(SDPBackend.MATH):
        expected = derivative(way, name, "cpu")
    if floats(expected):
        torch.testing.assert_close(actual, expected)
    else:
        assert actual == expected


def test_no_entry_with_a_backward_is_left_out():
    declared = {name for name, op in reported().items() if "backward" in op}
    assert declared == {name for name, *_ in _native.own_gradients()}


def packed(layer, x):
    return layer(PackedSequence(x.flatten(0, 1)[:3], torch.tensor([2, 1])))


def twice(cell, x):
    return cell(x[1], cell(x[0]))


LAYERS = {
    "stacked": (lambda: nn.GRU(2, 1, 2, batch_first=True, bidirectional=True), nn.Module.__call__),
    "projected": (lambda: nn.LSTM(2, 2, proj_size=1, bias=False), nn.Module.__call__),
    "packed": (lambda: nn.LSTM(2, 1, bidirectional=True), packed),
    "lstm cell": (lambda: nn.LSTMCell(2, 2, bias=False), twice),
    "gru cell": (lambda: nn.GRUCell(2, 2), twice),
}


@pytest.mark.parametrize("way", EAGER)
@pytest.mark.parametrize("kind", LAYERS)
def test_a_recurrent_module(kind, way):
    make, call = LAYERS[kind]
    x = torch.randn(2, 2, 2, dtype=torch.float64, requires_grad=True)
    assert_same(lambda layer, x: way(lambda x: call(layer, x), [x]), make().double(), x)


def test_a_third_derivative_where_an_input_comes_from_a_weight():
    def third(layer, x):
        layer.bias_hh_l0 = layer.bias_ih_l0
        loss = energy(layer(x * layer.weight_hh_l0, layer.weight_ih_l0))
        for _ in range(3):
            slopes = torch.autograd.grad(loss, list(layer.parameters()), create_graph=True)
            loss = energy(slopes)
        return slopes

    assert_same(third, nn.RNN(1, 1).double(), torch.randn(2, 1, dtype=torch.float64))


def test_a_hook_sees_one_gradient():
    layer, x = moved((nn.GRU(1, 1), torch.ones(2, 1, requires_grad=True)))
    seen = []
    x.register_hook(seen.append)
    torch.autograd.grad(layer(x)[0].sum(), x, create_graph=True)
    assert len(seen) == 1


def test_every_derivative_has_the_dropout_of_the_whole_op():
    layer = moved(nn.GRU(2, 3, num_layers=3, dropout=0.5, batch_first=True).double())
    x = moved(torch.randn(4, 2, 2, dtype=torch.float64, requires_grad=True))

    def loss(x):
        torch.manual_seed(1)
        return energy(layer(x)), energy(layer(x))

    whole = loss(x)
    slopes = [torch.autograd.grad(each, x, retain_graph=True)[0] for each in whole]
    recorded = [torch.autograd.grad(each, x, create_graph=True)[0] for each in whole]
    values, along = func.jvp(loss, (x,), (x.cos(),))
    expected = [whole, slopes, tuple((slope * x.cos()).sum() for slope in slopes)]
    torch.testing.assert_close(moved([values, recorded, along], "cpu"), moved(expected, "cpu"))
    assert whole[0] != whole[1]
