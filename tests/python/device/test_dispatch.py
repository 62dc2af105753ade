"""Where each op goes, what a fallback does, and what errors and the report say."""

import inspect
import warnings

import numpy as np
import opwright
import pytest
import torch
from twins import assert_same


def here(offset=0):
    return f"{__file__}:{inspect.currentframe().f_back.f_lineno + offset}"


def has_kernel(name, key):
    return torch._C._dispatch_has_kernel_for_dispatch_key(name, key)


def test_no_default_kernel_is_reachable():
    defaults = ("CompositeExplicitAutograd", "CompositeExplicitAutogradNonFunctional")
    names = [name for name in torch._C._dispatch_get_all_op_names() if name.startswith("aten::")]
    with_default = [name for name in names if any(has_kernel(name, key) for key in defaults)]
    assert len(with_default) > 1400
    assert [name for name in with_default if not has_kernel(name, "PrivateUse1")] == []


def test_a_view_never_takes_the_fallback():
    x = torch.ones(2, 2, device="opwright")
    with opwright.on_host("aten::t"), pytest.raises(NotImplementedError, match="makes a view"):
        x.t()


@torch.library.custom_op("tests::cube", mutates_args=())
def cube(x: torch.Tensor) -> torch.Tensor:
    return torch.from_numpy(np.power(x.numpy(), 3))


cube.register_autograd(
    lambda ctx, grad: 3 * ctx.saved_tensors[0] ** 2 * grad,
    setup_context=lambda ctx, inputs, output: ctx.save_for_backward(*inputs),
)


@torch.library.custom_op("tests::fill_each", mutates_args=["targets"], device_types="cpu")
def fill_each(targets: list[torch.Tensor], value: torch.Tensor | None) -> None:
    for target in targets:
        target.numpy()[:] = 7 if value is None else value.item()


def test_a_custom_op_takes_its_cpu_kernel_and_warns_once():
    def with_gradient(x):
        y = cube(cube(x + 1))
        return y, torch.autograd.grad(y.sum(), x)

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert_same(with_gradient, torch.rand(3, requires_grad=True), fallbacks=["tests::cube"])
    assert ["tests::cube runs on the host" in str(each.message) for each in caught] == [True]


@pytest.mark.filterwarnings("ignore:.*runs on the host")
def test_a_custom_op_writes_through_views():
    def filled(x):
        fill_each([x[0], x[:, 2]], None)
        fill_each([x[1, ::2]], x.sum())
        return x

    assert_same(filled, torch.zeros(3, 4), fallbacks=["tests::fill_each"])


@pytest.mark.filterwarnings("ignore")
def test_arguments_that_alias_still_do_on_the_host():
    @torch.library.custom_op("tests::bump_both", mutates_args=["a", "b"])
    def bump_both(a: torch.Tensor, b: torch.Tensor) -> None:
        a.add_(1)
        b.add_(a.sum())

    def bumped(x):
        bump_both(x[:2], x[1:])
        return x

    assert_same(bumped, torch.zeros(3), fallbacks=["tests::bump_both"])


@pytest.mark.parametrize("start", [4, 7])
def test_an_out_that_shares_a_storage_is_resized_on_the_host(start):
    def negated(x):
        with opwright.on_host("neg"):
            return torch.neg(x[:4].view(2, 2), out=x[start:start]), x

    assert_same(negated, torch.arange(8.0), fallbacks=["aten::neg.out"])


def test_arguments_of_two_dtypes_share_all_their_bytes_on_the_host():
    def compared(x):
        with opwright.on_host("logical_or"):
            flags = x.view(torch.bool)
            return torch.logical_or(flags[:1], x[1:], out=flags[1:2]), x

    assert_same(
        compared, torch.tensor([0, 77], dtype=torch.int32), fallbacks=["aten::logical_or.out"]
    )


def test_an_op_that_takes_an_offset_sees_the_whole_storage_on_the_host():
    def picked(x):
        with opwright.on_host("as_strided_copy"):
            return torch.as_strided_copy(x[2::2], [2], [1], 1)

    assert_same(picked, torch.arange(8.0), fallbacks=["aten::as_strided_copy"])


@pytest.mark.filterwarnings("ignore")
def test_so_does_such_an_op_that_has_no_entry():
    @torch.library.custom_op("tests::pick", mutates_args=())
    def pick(x: torch.Tensor, storage_offset: int) -> torch.Tensor:
        return x.as_strided([2], [1], storage_offset).clone()

    assert_same(lambda x: pick(x[2::2], 1), torch.arange(8.0), fallbacks=["tests::pick"])


@pytest.mark.filterwarnings("ignore:(?s).*Overriding a previously registered kernel")
@pytest.mark.parametrize(
    ("op", "call", "wrong", "message"),
    [
        # An entry that names PyTorch's kernel.
        (
            "_ctc_loss.Tensor",
            lambda x: torch._ctc_loss(x[None], *[torch.ones(2, dtype=torch.int64)] * 3),
            lambda x, *_: (x[0, 0, :1], x),
            r"f32\[1\], .* f32\[2\]",
        ),
        # `on_host`, for an entry and for a derived form.
        ("tril", torch.tril, lambda x: x[:1], r"f32\[1, 2\], .* f32\[2, 2\]"),
        (
            "triu.out",
            lambda x: torch.triu(x, out=x.new_empty(0)),
            lambda x, out: out.resize_(3),
            r"f32\[3\], .* f32\[2, 2\]",
        ),
    ],
)
def test_pytorchs_kernel_is_held_to_the_entrys_rule(op, call, wrong, message):
    x = torch.eye(2, device="opwright")
    with opwright.on_host("tril", "triu"):
        call(x)
        with torch.library._scoped_library("aten", "IMPL") as library:
            library.impl(op, wrong, "CPU")
            with pytest.raises(RuntimeError, match=f"aten::{op}: .*faulty.*{message}"):
                call(x)
    assert opwright.report().fallbacks == {f"aten::{op}": 1}


def test_on_host_takes_a_call_that_the_rule_refuses():
    def summed(x):
        with opwright.on_host("logcumsumexp"):
            return x.logcumsumexp(0)

    x = torch.rand(3, dtype=torch.complex64)
    with pytest.raises(RuntimeError, match="logcumsumexp"):
        x.to("opwright").logcumsumexp(0)
    assert_same(summed, x, fallbacks=["aten::logcumsumexp"])


def test_on_host_takes_an_op_that_allocates():
    def filled(x):
        with opwright.on_host("empty_strided"):
            y = torch.empty_strided((3, 2), (1, 3), device=x.device)
        return y.copy_(x.t()), y.stride()[0] * x

    assert_same(filled, torch.randn(2, 3), fallbacks=["aten::empty_strided"])


def test_detaching_in_place_below_autograd():
    with torch.inference_mode():
        assert_same(lambda x: (x + 1)[1:].t().detach_(), torch.randn(3, 2))


@pytest.mark.filterwarnings("ignore")
def test_an_op_with_no_autograd_kernel_has_the_gradient_of_its_cpu_kernel():
    torch.library.define("tests::square", "(Tensor x) -> Tensor")
    torch.library.impl("tests::square", "cpu", lambda x: x * x)

    def gradient(x):
        return torch.autograd.grad((torch.ops.tests.square(x) + x).sum(), x)

    assert_same(gradient, torch.randn(3, requires_grad=True), fallbacks=["tests::square"])


@pytest.mark.policy("always")
def test_a_decomposition_keeps_a_custom_op_on_xla():
    @torch.library.custom_op("tests::halve", mutates_args=())
    def halve(x: torch.Tensor) -> torch.Tensor:
        return torch.from_numpy(x.numpy() / 2)

    halve.register_autograd(lambda ctx, grad: grad / 2)
    opwright.decomposition(halve)(lambda x: x * 0.5)
    assert_same(
        lambda x: (halve(x), torch.autograd.grad(halve(x).sum(), x)),
        torch.randn(3, requires_grad=True),
    )


def test_a_composite_op_takes_no_decomposition():
    with pytest.raises(ValueError, match="expands aten::linear"):
        opwright.decomposition("aten::linear")


def test_strict_holds_in_the_thread_of_backward_and_ends_with_its_block():
    loss = torch.ones(2, device="opwright", requires_grad=True).sigmoid().sum()
    with opwright.on_host("sigmoid_backward"):
        with opwright.strict(), pytest.raises(RuntimeError, match=r"sigmoid_backward.*strict"):
            loss.backward(retain_graph=True)
        loss.backward()
    assert opwright.report().fallbacks == {"aten::sigmoid_backward": 1}


@pytest.mark.parametrize(("op", "message"), [("aten::nil", "no op"), ("aten::conv2d", "expands")])
def test_on_host_refuses_an_op_that_would_never_arrive(op, message):
    with pytest.raises(ValueError, match=message), opwright.on_host(op):
        pass


def test_errors_have_the_types_of_pytorch_and_name_the_op():
    x = torch.ones(2, 3, device="opwright")
    with pytest.raises(RuntimeError, match="aten::mm"):
        x @ x
    with pytest.raises(IndexError, match="aten::sum"):
        x.sum(5)
    with pytest.raises(RuntimeError, match="same device"):
        x + torch.ones(2, 3)


@pytest.mark.policy("always")
def test_the_report_gives_costs_lines_and_causes():
    _, line = [torch.ones(n, 13, device="opwright").sin().nonzero() for n in (2, 3)], here()
    report = opwright.report()
    (fallback,) = report.fallback_details
    assert (report.fallbacks, fallback.sites) == ({"aten::nonzero": 2}, {line: 2})
    assert fallback.bytes == 5 * 13 * (4 + 2 * 8) and fallback.seconds > 0
    assert report.compiles == 2
    assert "from [2, 13] to [3, 13]" in report.compile_details[1].cause
    assert "aten::nonzero ran on the host 2 times" in repr(report)
    assert f"from {line}\n  {fallback.reason}" in repr(report)


def test_a_call_that_comes_again_still_follows_the_default_dtype_and_its_offset():
    def calls(ids):
        results = []
        for dtype in [torch.float32] * 3 + [torch.float64] * 3:
            torch.set_default_dtype(dtype)
            results += [ids[start : start + 2] / 2 for start in (0, 0, 0, 1)]
            results += [ids[start:].as_strided([2], [2]) + 0 for start in (0, 0, 0, 1)]
        return results

    try:
        assert_same(calls, torch.arange(5))
    finally:
        torch.set_default_dtype(torch.float32)
