"""`torch.compile` on CPU tensors shows nothing of the device."""

import contextlib
import multiprocessing

import opwright
import pytest
import torch
from opwright._compiler.transfers import DTYPES
from torch import nn
from torch._subclasses import FakeTensorMode
from torch.nn import functional as F
from torch.testing._internal.two_tensor import TwoTensor
from torch.utils.checkpoint import (
    CheckpointPolicy,
    checkpoint,
    create_selective_checkpoint_contexts,
)
from torch.utils.flop_counter import FlopCounterMode
from twins import mlp


@pytest.fixture(autouse=True)
def fresh_dynamo():
    torch.compiler.reset()


def compiled(function, **options):
    return torch.compile(function, backend="opwright", **options)


def assert_invisible(program, fallbacks=()):
    """`program` gives the same whether the wrapper that it takes compiles its functions or not."""
    torch.manual_seed(0)
    expected = program(lambda function, **_: function)
    torch.manual_seed(0)
    actual = program(compiled)
    torch.testing.assert_close(actual, expected, check_stride=True)
    assert set(opwright.report().fallbacks) == set(fallbacks)


def sharing(tensors):
    storages = [tensor.untyped_storage() for tensor in tensors]
    return [(storages.index(x.untyped_storage()), x.storage_offset()) for x in tensors]


ALIASES = {
    "views of a result": lambda x: ((y := x * 2), y[1], y.t(), y[:, 1:]),
    "views alone": lambda x: ((y := x * 2)[1], y[:, 2], y.diagonal()),
    "one result twice": lambda x: ((y := x * 2), y),
    "pieces": lambda x: (x + 1).split(2, 1) + (x - 1).unbind(),
    "expanded": lambda x: (x.sum(0).expand(5, 4), (x * 2).unfold(1, 2, 1)),
    "views of the input": lambda x: (x[1:], x.t()[2], x, x.detach(), x * 2),
    "another dtype": lambda x: ((y := x.detach() * 2), y.view(torch.int32)),
    "complex": lambda x: ((z := torch.complex(x, -x)).conj(), z.imag, torch.view_as_real(z)),
    "transposed": lambda x: (x.t() * 2, (x.t() @ x).t()),
    "with an effect": lambda x: (torch.linalg.cholesky(x @ x.t() + 9 * torch.eye(3)), x + 1),
}


@pytest.mark.parametrize("requires_grad", [False, True])
@pytest.mark.parametrize("name", ALIASES)
def test_outputs_alias_as_in_eager(name, requires_grad):
    def program(wrap):
        x = torch.randn(5, 4, requires_grad=requires_grad)[2:]
        outputs = wrap(ALIASES[name], fullgraph=True)(x)
        return outputs, sharing([x, *outputs])

    assert_invisible(program)


def test_a_write_after_a_graph_break_reaches_the_base():
    def function(x):
        out = x.new_zeros(2, 3) + x
        top = out[0]
        if x.sum() > 0:
            top += 100
        return out

    assert_invisible(lambda wrap: wrap(function)(torch.ones(2, 3)))


def test_an_input_is_given_other_memory():
    def function(x, y):
        x.data = y * 2
        return x + 1

    def program(wrap):
        x = torch.ones(3)
        return wrap(function)(x, torch.randn(3)), x

    assert_invisible(program)


def test_conjugated_and_negated_inputs():
    def program(wrap):
        z = torch.randn(3, dtype=torch.complex64).conj()
        return wrap(lambda z, y: (torch.view_as_real(z.conj()) * 2, z + y))(z, z.imag)

    assert_invisible(program)


def test_hooks_see_cpu_tensors():
    def program(wrap):
        model, seen = mlp(nn.LayerNorm(8)), []
        model[1].register_forward_hook(lambda _, inputs, output: seen.append(output))
        model[2].register_full_backward_hook(lambda _, inputs, outputs: seen.append(inputs))
        model[0].weight.register_hook(seen.append)
        y = wrap(model)(torch.randn(3, 4))
        y.register_hook(seen.append)
        y.square().sum().backward()
        return seen

    assert_invisible(program)


def test_hooks_for_saved_tensors_can_store_them_as_numpy():
    def program(wrap):
        model, x = mlp(nn.GELU()), torch.randn(3, 4)
        fast, hooks = wrap(model), (lambda x: x.detach().numpy().copy(), torch.from_numpy)
        fast(x).sum().backward()
        with torch.autograd.graph.saved_tensors_hooks(*hooks):
            y = fast(x)
        y.square().sum().backward()
        return [weight.grad for weight in model.parameters()]

    assert_invisible(program)


def test_the_saved_tensors_of_a_node_are_on_the_cpu():
    x = torch.randn(3, requires_grad=True)
    y = compiled(lambda x: (x * 2).sin())(x)
    (saved,) = y.grad_fn.saved_tensors
    assert saved.is_cpu and saved.numpy().tolist() == (x * 2).tolist()
    saved.data.zero_()
    assert torch.autograd.grad(y.sum(), x)[0].tolist() == [2, 2, 2]


@pytest.mark.parametrize("written", ["input", "output", "weight"])
def test_a_write_to_what_was_saved_is_an_error(written):
    x, weight = torch.randn(3, 2, requires_grad=True), nn.Parameter(torch.randn(4, 2))
    y = compiled(lambda x: F.linear(x, weight).exp())(x)
    with torch.no_grad():
        {"input": x, "output": y, "weight": weight}[written].add_(1)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()


def test_the_backward_pass_writes_to_a_buffer():
    class Counting(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x, total):
            ctx.save_for_backward(total)
            return x * 2

        @staticmethod
        def backward(ctx, gradient):
            ctx.saved_tensors[0].add_(gradient.sum())
            return gradient * 2, None

    def program(wrap):
        x, total = torch.randn(3, requires_grad=True), torch.zeros(())
        fast = wrap(lambda x: Counting.apply(x, total).sin(), fullgraph=True)
        for _ in range(2):
            fast(x).sum().backward()
        return x.grad, total

    assert_invisible(program)


def test_compiled_autograd():
    def program(wrap):
        model = mlp()
        with torch._dynamo.config.patch(compiled_autograd=True):
            wrap(lambda x: model(x).square().sum().backward())(torch.randn(3, 4))
        return [weight.grad for weight in model.parameters()]

    assert_invisible(program)


def test_inference_mode_leaves_nothing_behind():
    def program(wrap):
        model, x = mlp(nn.LayerNorm(8)), torch.randn(3, 4)
        fast, results = wrap(lambda x: model(x) * torch.tensor([2.0, 3.0])), []
        for mode in torch.inference_mode, contextlib.nullcontext, torch.no_grad:
            with mode():
                y = fast(x)
            if y.requires_grad:
                y.sum().backward()
            results.append((y, y.is_inference()))
        return results, [weight.grad for weight in model.parameters()]

    assert_invisible(program)


def test_an_op_that_draws_nothing_leaves_the_generator_alone():
    def attend(x):
        return F.rrelu(F.scaled_dot_product_attention(x * 2, x, x), training=False)

    def program(wrap):
        x = torch.randn(2, 2, 4, 8, requires_grad=True)
        wrap(attend)(x).sum().backward()
        wrap(lambda x: checkpoint(attend, x, use_reentrant=False))(x).sum().backward()
        return torch.rand(2)

    assert_invisible(program)


def test_a_backward_pass_under_a_mode_draws_the_same_dropout_again():
    x = torch.ones(64, requires_grad=True)
    y = compiled(lambda x: checkpoint(F.dropout, x, use_reentrant=False))(x)
    with FlopCounterMode(display=False):
        y.sum().backward()
    torch.testing.assert_close(x.grad, y)


def branch(x):
    def nested(x):
        return torch.cond(x[0] > 1, lambda: x * torch.tensor([3.0, 4.0]), lambda: x - torch.ones(2))

    return torch.cond(x.sum() > 0, nested, lambda x: x + torch.tensor([1.0, 2.0]), (x,))


def loop(x):
    def body(count, x):
        return count + torch.tensor(1), x * torch.tensor([2.0, 3.0])

    return torch.while_loop(lambda count, _: count < torch.tensor(3), body, (torch.tensor(0), x))[1]


@pytest.mark.parametrize("function", [branch, loop])
def test_literals_in_control_flow(function):
    def program(wrap):
        fast = wrap(function, fullgraph=True)
        inputs = [torch.full((2,), value, requires_grad=True) for value in (-1.0, 0.5, 2.0)]
        outputs = list(map(fast, inputs))
        return outputs, torch.autograd.grad(torch.cat(outputs).square().sum(), inputs)

    assert_invisible(program)


def test_a_failed_check_raises_in_the_call_as_on_the_cpu():
    def asserting(x):
        torch._assert_async(x.sum() > 0, "It is not positive.")
        return x[0]

    with pytest.raises(torch.linalg.LinAlgError, match="not positive-definite"):
        compiled(torch.linalg.cholesky)(-torch.eye(2))
    with pytest.raises(RuntimeError, match="It is not positive"):
        compiled(asserting)(-torch.ones(2))


def sparse_gradient(wrap):
    table = nn.Embedding(9, 3, sparse=True)
    wrap(lambda ids: table(ids).square().sum())(torch.tensor([1, 4, 4])).backward()
    return table.weight.grad.is_sparse, table.weight.grad.to_dense()


def float8(wrap):
    def function(x, weight):
        small = (x * 2).to(torch.float8_e4m3fn)
        return small.t(), small.float() @ weight.t().float()

    small, product = wrap(function)(torch.randn(2, 3), torch.randn(4, 3).to(torch.float8_e5m2))
    return small.view(torch.uint8), product


def float8_in_a_branch(wrap):
    def function(x):
        return torch.cond(x.sum() > 0, lambda: x.to(torch.float8_e5m2).float(), lambda: x + 1) * 2

    return wrap(function)(torch.rand(3))


def refused_dtype(wrap):
    return wrap(lambda x: (x * 2).logcumsumexp(0) + 1)(torch.rand(3, dtype=torch.complex64))


def quantized(wrap):
    def function(x):
        return torch.quantize_per_tensor(x * 2, 0.1, 0, torch.qint8).dequantize() + 1

    return wrap(function)(torch.randn(3))


def batched_gradients(wrap):
    x = torch.randn(3, requires_grad=True)
    y = wrap(lambda x: (x * 2).sin())(x)
    return torch.autograd.grad(y, x, torch.eye(3), is_grads_batched=True)


def counted_backward_pass(wrap):
    model = mlp()
    loss = wrap(model)(torch.randn(3, 4)).sum()
    with FlopCounterMode(display=False) as counter:
        loss.backward()
    return counter.get_total_flops(), model[0].weight.grad


def selective_checkpointing(wrap):
    def contexts():
        return create_selective_checkpoint_contexts(lambda *_, **__: CheckpointPolicy.MUST_SAVE)

    model = mlp()
    y = checkpoint(wrap(model), torch.randn(3, 4), use_reentrant=False, context_fn=contexts)
    return torch.autograd.grad(y.square().sum(), list(model.parameters()))


library = torch.library.Library("compile_tests", "DEF")
library.define("through_numpy(Tensor x) -> Tensor")
library.impl("through_numpy", lambda x: torch.tensor(x.numpy() + 1), "CompositeExplicitAutograd")
library.impl("through_numpy", torch.empty_like, "Meta")


def kernel_for_any_device(wrap):
    return wrap(lambda x: torch.ops.compile_tests.through_numpy(x * 2).sin())(torch.randn(3))


@torch.library.custom_op("compile_tests::draw", mutates_args=())
def draw(sizes: list[int]) -> torch.Tensor:
    return torch.rand(sizes)


draw.register_fake(lambda sizes: torch.empty(sizes))


def op_without_tensors(wrap):
    fast = wrap(lambda x: x + draw([]))
    return [fast(torch.ones(2)) for _ in range(3)]


@pytest.mark.filterwarnings("ignore:.*runs on the host", "ignore:.*deprecated")
@pytest.mark.parametrize(
    ("program", "ops"),
    [
        (sparse_gradient, ["aten::_sparse_coo_tensor_with_dims_and_tensors"]),
        (float8, ["aten::_to_copy"]),
        (float8_in_a_branch, ["higher_order::cond"]),
        (quantized, ["aten::quantize_per_tensor", "aten::dequantize.self"]),
        (refused_dtype, ["aten::logcumsumexp"]),
        (batched_gradients, ["torch.compile"]),
        (counted_backward_pass, ["torch.compile"]),
        (selective_checkpointing, ["torch.compile"]),
        (kernel_for_any_device, ["compile_tests::through_numpy"]),
        (op_without_tensors, ["compile_tests::draw"]),
    ],
)
def test_what_the_device_lacks_runs_in_pytorch_and_is_reported(program, ops):
    assert_invisible(program, ops)
    with opwright.strict(), pytest.raises(RuntimeError, match=ops[0]):
        program(compiled)


def test_a_fallback_does_not_swallow_an_earlier_check():
    def function(x, at):
        torch._assert_async(at.sum() > 0, "It is not positive.")
        return x.nonzero()

    with pytest.raises(RuntimeError, match="It is not positive"):
        compiled(function, fullgraph=True)(torch.ones(2), -torch.ones(2))


@pytest.mark.filterwarnings("ignore")
def test_the_known_dtypes_are_those_of_the_device():
    def exists(dtype):
        try:
            return torch.empty(1, dtype=dtype, device="opwright").cpu().dtype == dtype
        except (RuntimeError, TypeError):
            return False

    dtypes = {each for each in vars(torch).values() if isinstance(each, torch.dtype)}
    assert set(filter(exists, dtypes)) == DTYPES


def test_a_subclass_that_wraps_tensors():
    def program(wrap):
        x = TwoTensor(torch.randn(3), torch.randn(3)).requires_grad_()
        y, z = wrap(lambda x: ((x * 2).sin(), x + 1), fullgraph=True)(x)
        (y * z).sum().backward()
        return [(each.a, each.b) for each in (y, z, x.grad)]

    assert_invisible(program)


def test_a_call_with_fake_tensors():
    def program(wrap):
        fast = wrap(lambda x: (x * 2).sum(0))
        fast(torch.ones(2, 3))
        with FakeTensorMode():
            sizes = list(fast(torch.ones(2, 3)).shape)
        return sizes, fast(torch.ones(2, 3))

    assert_invisible(program)


def test_a_forked_process_runs_the_graph_in_pytorch():
    fast, x = compiled(lambda x: x * 2), torch.ones(2)
    fast(x)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: torch.testing.assert_close(fast(x + 1), x * 4)
    )
    child.start()
    child.join()
    assert child.exitcode == 0
