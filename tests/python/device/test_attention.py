"""Attention in several blocks. `float32` runs in the kernel, and `float64` in its twin."""

import opwright
import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.checkpoint import checkpoint
from twins import assert_same, moved

pytestmark = pytest.mark.policy("always", "never")

attend = F.scaled_dot_product_attention
CLOSE = {"rtol": 1e-4, "atol": 1e-4}


def operands(query, key, value=None, dtype=torch.float32):
    return [
        torch.randn(sizes, dtype=dtype).requires_grad_() for sizes in (query, key, value or key)
    ]


def with_gradients(function, *tensors, create_graph=False, **options):
    output = function(*tensors, **options)
    seed = torch.arange(output.numel()).view(output.shape).sin().to(output)
    inputs = [x for x in tensors if x.requires_grad]
    return output, *torch.autograd.grad(output, inputs, seed, create_graph=create_graph)


def heads_split_off(query, key, value, **options):
    return attend(*(x.transpose(1, 2) for x in (query, key, value)), **options)


def all_cases(cases):
    return [with_gradients(function, *tensors, **options) for function, tensors, options in cases]


def test_masks_groups_and_layouts():
    padding = torch.arange(300) < torch.tensor([0, 140]).view(2, 1, 1, 1)
    window = torch.ones(200, 300).tril(40).triu(-30)
    cases = [
        (heads_split_off, operands((2, 300, 3, 16), (2, 300, 3, 16)), {"is_causal": True}),
        (attend, operands((6, 70, 9), (2, 530, 9), (3, 530, 70)), {"enable_gqa": True}),
        (attend, [*operands((2, 2, 200, 8), (2, 1, 300, 8)), padding], {"scale": -0.4}),
        (attend, [*operands((200, 8), (2, 2, 300, 8)), window.log()], {}),
        (attend, operands((1, 4, 1, 32), (1, 1, 1500, 32)), {"enable_gqa": True}),
        (attend, [*operands((2, 40, 8), (2, 50, 8)), torch.randn(40, 50).requires_grad_()], {}),
    ]
    assert_same(all_cases, cases, **CLOSE)


def test_the_twin_loops_over_queries_and_over_heads():
    bias = torch.randn(3, 1, 2101, dtype=torch.float64).requires_grad_()
    cases = [
        (attend, [*operands((3, 1100, 2), (1, 2101, 2), dtype=torch.float64), bias], {}),
        (attend, operands((7, 600, 2), (7, 601, 2), dtype=torch.float64), {"is_causal": True}),
    ]
    assert_same(all_cases, cases)


def test_a_large_finite_mask_leaves_the_gradients_of_the_expansion():
    tensors = [*operands((5, 4), (6, 4)), torch.full((5, 6), torch.finfo().min).tril(2)]
    assert_same(lambda tensors: with_gradients(attend, *tensors), tensors, **CLOSE)


@pytest.mark.parametrize("spoilt", range(3))
def test_a_nan_spreads_from_blocks_that_are_masked(spoilt):
    tensors = operands((300, 4), (300, 4))
    tensors[spoilt].data[280, 1] = torch.nan
    assert_same(lambda tensors: with_gradients(attend, *tensors, is_causal=True), tensors, **CLOSE)


@pytest.mark.parametrize(
    ("sizes", "dtype"),
    [
        ([(2, 4, 101, 8), (2, 2, 301, 8)], torch.float32),
        ([(1, 2, 50, 4), (1, 1, 30, 4), (3, 1, 30, 4)], torch.float32),
        ([(2, 1100, 2), (1, 2101, 2)], torch.float64),
    ],
)
def test_dropout_is_that_of_the_expansion_in_both_passes(sizes, dtype):
    def seeded(function, **options):
        torch.manual_seed(3)
        return with_gradients(function, *tensors, **options), torch.rand(3, device="opwright")

    def dropped(*tensors):
        return attend(*tensors, dropout_p=0.3, is_causal=True, enable_gqa=True)

    tensors = moved(operands(*sizes, dtype=dtype))
    # Under `torch.func`, PyTorch's expansion runs, with `native_dropout` of all the weights.
    expected = moved(seeded(lambda *tensors: torch.func.vjp(dropped, *tensors)[0]), "cpu")
    for actual in seeded(dropped), seeded(dropped, create_graph=True):
        torch.testing.assert_close(moved(actual, "cpu"), expected, **CLOSE)


def test_second_derivatives_and_a_write_to_the_output():
    def penalised(tensors):
        _, *gradients = with_gradients(attend, *tensors, create_graph=True, is_causal=True)
        second = torch.autograd.grad(sum(each.square().sum() for each in gradients), tensors)
        return second, with_gradients(lambda *tensors: attend(*tensors).mul_(2), *tensors)

    assert_same(penalised, operands((5, 4), (6, 4)), **CLOSE)


def test_the_fused_encoder_layer_keeps_a_sequence_of_padding_as_nan():
    layer = nn.TransformerEncoderLayer(16, 2, 8, batch_first=True).eval()
    padding = torch.arange(150) >= torch.tensor([[0], [70], [150]])
    with torch.no_grad():
        encode = lambda layer, x, padding: layer(x, src_key_padding_mask=padding)  # noqa: E731
        assert_same(encode, layer, torch.randn(3, 150, 16), padding, **CLOSE)


def saved_bytes(function):
    sizes = []
    with torch.autograd.graph.saved_tensors_hooks(lambda x: sizes.append(x.nbytes), lambda _: None):
        function()
    return sum(sizes)


@pytest.mark.parametrize(("device", "compiles"), [("opwright", 0), ("opwright", 1), ("cpu", 1)])
def test_an_encoder_layer_with_dropout_saves_no_scores(device, compiles):
    layer = nn.TransformerEncoderLayer(4, 2, 4, batch_first=True).to(device)
    layer = torch.compile(layer, backend="opwright") if compiles else layer
    assert 0 < saved_bytes(lambda: layer(torch.randn(1, 600, 4, device=device))) < 600 * 600


class Watching(TorchDispatchMode):
    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        return op(*args, **kwargs or {})


@pytest.mark.parametrize("device", ["cpu", "opwright"])
@pytest.mark.parametrize("is_checkpointed", [False, True])
def test_a_compiled_backward_pass_draws_the_same_dropout(device, is_checkpointed):
    def dropped(query, key, value):
        return attend(query, key, value, dropout_p=0.5)

    def recomputed(*tensors):
        return checkpoint(dropped, *tensors, use_reentrant=False)

    function = torch.compile(recomputed if is_checkpointed else dropped, backend="opwright")
    # With the identity for its values, attention gives its weights, which show the dropout.
    tensors = [*operands((20, 4), (30, 4))[:2], torch.eye(30).requires_grad_()]
    actual = moved(with_gradients(function, *moved(tensors, device)), "cpu")
    is_kept = actual[0] != 0
    assert 200 < is_kept.sum() < 400
    expected = with_gradients(
        lambda q, k, v: ((q @ k.T / 2).softmax(1) * is_kept * 2) @ v, *tensors
    )
    torch.testing.assert_close(actual, expected, **CLOSE)
    assert not opwright.report().fallbacks


@pytest.mark.filterwarnings("ignore:.*(torch.compile|performance drop)")
def test_pytorch_can_still_run_a_compiled_graph_itself():
    def derivatives(function):
        output = function(*tensors)
        seeds = torch.arange(2.0 * output.numel()).view(2, *output.shape)
        with Watching():
            watched = function(*tensors)
        return watched, torch.autograd.grad(output, tensors, seeds, is_grads_batched=True)

    tensors = operands((5, 4), (6, 4), (6, 3))
    compiled = torch.compile(lambda *tensors: attend(*tensors), backend="opwright")
    compiled(*tensors)
    torch.testing.assert_close(derivatives(compiled), derivatives(attend), **CLOSE)
