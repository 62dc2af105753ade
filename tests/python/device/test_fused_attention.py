"""`varlen_attn` and the attention ops of accelerators agree with the CPU's plain attention."""

import opwright
import pytest
import torch
from torch.nn import functional as F
from torch.nn.attention.bias import causal_lower_right
from torch.nn.attention.varlen import varlen_attn, varlen_attn_out
from twins import moved

pytestmark = pytest.mark.policy("always", "never")

aten = torch.ops.aten


def with_gradients(function, *tensors):
    tensors = [x.detach().requires_grad_() for x in tensors]
    output = function(*tensors)
    seed = torch.arange(output.numel()).view(output.shape).sin().to(output)
    return output, *torch.autograd.grad(output, tensors, seed)


def assert_matches(function, expected, *tensors):
    with opwright.strict():
        actual = moved(with_gradients(function, *moved(tensors)), "cpu")
    torch.testing.assert_close(actual, with_gradients(expected, *tensors), rtol=1e-4, atol=1e-4)


def bounds(*lengths):
    return torch.tensor([0, *lengths]).cumsum(0).int().to("opwright")


def attend(query, key, value, window=10_000):
    """Causal attention within one sequence, whose last query sees its last key."""
    surplus = len(key) - len(query)
    seen = torch.ones(len(query), len(key)).tril(surplus).triu(surplus - window).bool()
    heads = (x.transpose(0, 1) for x in (query, key, value))
    return F.scaled_dot_product_attention(*heads, seen, enable_gqa=True).transpose(0, 1)


@pytest.mark.parametrize("compiled", [False, True])
def test_packed_sequences_train_as_they_do_one_by_one(compiled):
    # The longest takes several blocks.
    lengths = [3, 700, 1, 40]
    starts = bounds(*lengths)

    def packed(*tensors):
        return varlen_attn(*tensors, starts, starts, 700, 700, window_size=(30, 0), enable_gqa=True)

    def apart(*tensors):
        each = zip(*(x.split(lengths) for x in tensors), strict=True)
        return torch.cat([attend(*sequence, window=30) for sequence in each])

    function = torch.compile(packed, backend="opwright") if compiled else packed
    assert_matches(function, apart, *(torch.randn(744, heads, 8) for heads in (4, 2, 2)))


def test_decoding_reads_only_the_used_part_of_a_paged_cache():
    query, key, value = torch.randn(3, 2, 8), torch.randn(7, 2, 8), torch.randn(7, 2, 8)
    pools = torch.full((2, 5 * 2, 2, 8), torch.nan)
    pools[:, [8, 9, 0, 1, 4, 6, 7]] = torch.stack([key, value])
    table, used = torch.tensor([[4, 0, 2], [3, 9, 9]]).int(), torch.tensor([5, 2]).int()
    out, *tensors = moved((torch.empty_like(query), query, *pools.unflatten(1, (5, 2))))
    options = moved({"seqused_k": used, "block_table": table})
    with opwright.strict():
        varlen_attn_out(out, *tensors, bounds(2, 1), None, 2, 6, window_size=(-1, 0), **options)
    expected = attend(query[:2], key[:5], value[:5]), attend(query[2:], key[5:], value[5:])
    torch.testing.assert_close(out.cpu(), torch.cat(expected))


def test_a_sequence_beyond_the_stated_maximum_is_an_error():
    x = torch.randn(5, 1, 8, device="opwright")
    with pytest.raises(RuntimeError, match="stated maximum"):
        varlen_attn(x, x, x, bounds(1, 4), bounds(1, 4), 3, 4).cpu()


def flash(*tensors, **options):
    return aten._scaled_dot_product_flash_attention(*tensors, **options)[0]


def efficient(query, key, value, bias=None, **options):
    return aten._scaled_dot_product_efficient_attention(query, key, value, bias, True, **options)[0]


def test_the_kernels_of_accelerators_have_their_gradients():
    tensors = [torch.randn(2, 2, length, 8) for length in (3, 5, 5)]
    plain, mask = F.scaled_dot_product_attention, causal_lower_right(3, 5)
    assert_matches(lambda *x: flash(*x, is_causal=True), lambda *x: plain(*x, mask), *tensors)
    assert_matches(efficient, plain, *tensors)
    assert_matches(efficient, plain, *tensors, torch.randn(2, 2, 3, 5))


@pytest.mark.parametrize("kernel", [flash, efficient])
def test_the_gradient_drops_what_the_output_dropped(kernel):
    # With these values, the output is the weights.
    query, key, value = (
        torch.randn(2, 2, 6, 8),
        torch.randn(2, 2, 8, 8),
        torch.eye(8).repeat(2, 2, 1, 1),
    )
    actual = moved(
        with_gradients(lambda *x: kernel(*x, dropout_p=0.5), *moved((query, key, value))), "cpu"
    )
    kept = actual[0] != 0
    assert 0.3 < kept.float().mean() < 0.7

    def dropped(query, key, value):
        return ((query @ key.mT / 8**0.5).softmax(-1) * kept * 2) @ value

    torch.testing.assert_close(actual, with_gradients(dropped, query, key, value))
