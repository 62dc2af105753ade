"""`torch.compile`."""

import opwright
import pytest
import torch
from entries import arguments, reported
from opwright._compiler import traced
from opwright._private import op_named
from opwright_core import _native
from torch import nn
from torch.autograd import forward_ad
from torch.profiler import profile
from torch.utils._pytree import tree_leaves
from torch.utils.checkpoint import checkpoint
from twins import assert_same, mlp, moved, trained


@pytest.fixture(autouse=True)
def fresh_dynamo():
    torch.compiler.reset()


def compiled(model, **options):
    return torch.compile(model, backend="opwright", **options)


def assert_close_on(device, actual, expected):
    assert {x.device.type for x in tree_leaves(actual) if torch.is_tensor(x)} == {device}
    torch.testing.assert_close(actual, expected, check_device=False)


def ran_on_xla():
    return opwright.report().compiled > 0 and not opwright.report().fallbacks


@pytest.mark.parametrize("device", ["cpu", "opwright"])
def test_training_with_buffers(device):
    def train(model, x, wrap):
        trained(wrap(model), torch.optim.SGD(model.parameters(), lr=0.1), x)
        return dict(model.state_dict())

    pair = mlp(nn.BatchNorm1d(8)), torch.randn(6, 4)
    actual = train(*moved(pair, device), compiled)
    assert ran_on_xla()
    assert_close_on(device, actual, train(*pair, lambda model: model))


def test_a_warm_graph_is_one_call():
    model, x = moved((mlp().requires_grad_(False), torch.randn(3, 4)))
    fast = compiled(model)
    fast(x)
    with profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profiler:
        result = fast(x)
    assert [event.name for event in profiler.events() if "aten::" in event.name] == []
    assert_close_on("opwright", result, model(x))


@pytest.mark.parametrize("device", ["cpu", "opwright"])
def test_a_fallback_splits_the_graph_and_is_reported(device):
    def function(x):
        return x.sin()[x.nonzero()[:, 0]].sum() * 2

    fast = compiled(function, fullgraph=True)
    for values in [1.0, 0, 2], [0.0, 0, 3], [4.0, 0, 5]:
        x = torch.tensor(values)
        assert_close_on(device, fast(x.to(device)), function(x))
    assert opwright.report().fallbacks == {"aten::nonzero": 3}


@pytest.mark.parametrize("device", ["cpu", "opwright"])
def test_sizes_and_offsets_may_change(device):
    def function(x):
        return x.view(x.shape[0] * 2, -1).cumsum(0) / x.shape[0], x[1:].t(), x.shape[0] + 1

    fast, data = compiled(function), torch.randn(20, 4)
    on_device = data.to(device)
    for start, end in (0, 3), (0, 5), (5, 10), (10, 15), (2, 9):
        actual = fast(on_device[start:end])
        assert_close_on(device, actual, function(data[start:end]))
    assert ran_on_xla()


def test_writes_to_inputs_and_views_of_them():
    def function(x, y):
        x[0].add_(y)
        return x[1:], x.as_strided((2,), (3,), 5) * 1

    def twice(x, y):
        view, picked = (compiled(function) if x.device.type != "cpu" else function)(x[1:], y)
        view.zero_()
        return x, picked

    assert_same(twice, torch.randn(4, 3), torch.randn(3))


def test_each_call_draws_anew_and_follows_the_seed():
    fast = compiled(lambda x: (torch.rand_like(x), nn.functional.dropout(x)))
    x = torch.ones(64, device="opwright")

    def draws():
        torch.manual_seed(3)
        return [each.tolist() for _ in range(2) for each in fast(x)]

    first = draws()
    assert first == draws() and first[0] != first[2] and first[1] != first[3]


def test_a_bad_index_in_a_warm_graph_names_its_op():
    fast, x = compiled(lambda x, at: x.cos()[at] + 1), torch.zeros(3, device="opwright")
    assert fast(x, torch.tensor([2], device="opwright")).tolist() == [2]
    with pytest.raises(IndexError, match=r"(?s)Index 9.*aten::index.Tensor"):
        fast(x, torch.tensor([9], device="opwright")).cpu()


def test_plain_compile_on_the_device():
    def function(x):
        return (x.sin() + 1).sum()

    x = torch.randn(7)
    assert_close_on("opwright", torch.compile(function)(x.to("opwright")), function(x))
    assert ran_on_xla()


@pytest.mark.parametrize("device", ["cpu", "opwright"])
@pytest.mark.parametrize("is_inside", [False, True])
def test_checkpointing_draws_the_same_dropout_again(device, is_inside):
    def checkpointed(function):
        return lambda x: checkpoint(function, x, use_reentrant=False)

    def dropped(x):
        return nn.functional.dropout(x) * x

    fast = compiled(checkpointed(dropped)) if is_inside else checkpointed(compiled(dropped))
    x = torch.ones(64, device=device, requires_grad=True)
    y = fast(x)
    y.sum().backward()
    assert y.device.type == x.grad.device.type == device
    assert set(y.tolist()) == {0, 2} and x.grad.tolist() == (2 * y).tolist()


@pytest.mark.policy("always")
def test_batches_of_a_cpu_data_set_compile_once():
    fast, data = compiled(lambda x: x.tan(), mode="reduce-overhead"), torch.randn(12, 3)
    for batch in data.split(3):
        torch.testing.assert_close(fast(batch), batch.tan())
    assert opwright.report().compiles == 1


def test_a_branch_makes_its_tensors_on_the_device():
    def function(x):
        return torch.cond(x.sum() > 0, lambda: x + torch.ones(2), lambda: x - 1)

    assert_close_on("cpu", compiled(function)(torch.ones(2)), function(torch.ones(2)))


@pytest.mark.parametrize("device", ["cpu", "opwright"])
def test_views_taken_in_place_and_ops_that_only_check(device):
    def function(x):
        return torch.linalg.inv((x * 2).t_()).unsqueeze_(0)

    x, compiled = torch.randn(3, 3), torch.compile(function, backend="opwright", fullgraph=True)
    with opwright.strict():
        assert_close_on(device, compiled(x.to(device)), function(x))
    with pytest.raises(RuntimeError, match="singular"):
        compiled(torch.zeros(3, 3, device=device)).cpu()


@pytest.mark.parametrize("device", ["cpu", "opwright"])
def test_a_constant_that_is_made_on_the_cpu(device):
    def shifted(x):
        return x + torch.tensor(1).to(x) + torch.tensor([2.0, 5.0]).to(x)

    compiled, x = torch.compile(shifted, backend="opwright"), torch.randn(2)
    for _ in range(2):
        assert_close_on(device, compiled(x.to(device)), shifted(x))


def test_one_graph_has_tensors_on_both():
    def function(x, y):
        doubled = y * 2
        return x + doubled.to(x.device), doubled, doubled[1:], (x - 1).cpu()

    x, y = torch.randn(3), torch.randn(3)
    first, *rest = compiled(function)(x.to("opwright"), y)
    assert_close_on("opwright", first, function(x, y)[0])
    assert_close_on("cpu", rest, function(x, y)[1:])
    assert rest[1].untyped_storage() is rest[0].untyped_storage()


@pytest.mark.filterwarnings("ignore:.*runs on the host")
@pytest.mark.parametrize("device", ["cpu", "opwright"])
def test_forward_mode_keeps_its_tangents(device):
    def tangents(function, x):
        leaf = x.clone().requires_grad_()
        y = function(leaf)
        with forward_ad.dual_level():
            dual = forward_ad.make_dual(x, x + 1)
            results = function(dual), *torch.autograd.grad(y, leaf, dual)
            return [forward_ad.unpack_dual(each).tangent for each in results]

    def function(x):
        return (x * 2).sin()

    x = torch.randn(3)
    assert_close_on(device, tangents(compiled(function), x.to(device)), tangents(function, x))


def decomposed_op(name, decomposition):
    """An op that adds 1 on the CPU, and is `decomposition` on the device."""

    @torch.library.custom_op(f"compile_tests::{name}", mutates_args=())
    def op(x: torch.Tensor) -> torch.Tensor:
        return x + 1

    op.register_fake(torch.empty_like)
    opwright.decomposition(op)(decomposition)
    return op


@pytest.mark.parametrize("device", ["cpu", "opwright"])
@pytest.mark.parametrize("kind", [RuntimeError, ZeroDivisionError])
@pytest.mark.parametrize("reads_a_value", [False, True])
def test_a_real_error_is_neither_a_graph_break_nor_a_fallback(device, kind, reads_a_value):
    failures = []

    def faulty(x):
        if reads_a_value:
            x.sum().item()
        failures.append(kind("A bug."))
        raise failures[-1]

    op = decomposed_op(f"faulty_{device}_{kind.__name__}_{reads_a_value}", faulty)
    with pytest.raises(kind, match="A bug"):
        compiled(lambda x: op(x * 2).sin(), fullgraph=True)(torch.ones(2, device=device))
    assert len(failures) == 1 and not opwright.report().fallbacks


def test_a_graph_break_is_found_even_if_its_error_is_caught():
    def careful(x):
        try:
            return x + x.max().item()
        except RuntimeError:
            return x * 0

    op = decomposed_op("careful", careful)
    fast = compiled(lambda x: op(x * 2), fullgraph=True)
    assert [fast(torch.full((1,), x, device="opwright")).item() for x in (1.0, 2.0)] == [4, 8]


def test_a_view_may_reach_past_its_input():
    def function(x):
        return x.as_strided((6,), (1,)) * 2

    x = torch.randn(8)
    assert_close_on("opwright", compiled(function)(x.to("opwright")[:2]), function(x[:2]))


def test_the_registry_says_which_ops_read_an_offset():
    aten, graph = torch.ops.aten, torch.fx.Graph()
    ops = aten.sym_storage_offset, aten.as_strided, aten.as_strided_copy, aten.sym_numel, aten.t
    found = [traced.reads_offsets(graph.call_function(op.default)) for op in ops]
    assert found == [True, True, True, False, False]


def test_an_op_draws_nothing_when_its_random_if_is_off():
    switches = {name: _native.random_if(name) for name, op in reported().items() if "entry" in op}
    # The attention of accelerators has no kernel on the CPU.
    has_kernel = torch._C._dispatch_has_computed_kernel_for_dispatch_key
    switches = {name: each for name, each in switches.items() if each and has_kernel(name, "CPU")}
    assert "aten::native_dropout" in switches
    for name, switch in switches.items():
        given = arguments(name, reported()[name]["entry"]["samples"][0], "cpu") | {switch: False}
        state = torch.get_rng_state()
        op_named(name)(**given)
        assert torch.equal(torch.get_rng_state(), state), name
