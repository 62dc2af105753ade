"""The ways that only a large input takes: the kernels' long rows, and loops over blocks."""

import pytest
import torch
from torch.nn import functional
from twins import assert_same

pytestmark = pytest.mark.policy("always", "never")


def with_ties(dtype, *sizes):
    x = (torch.randn(sizes) * 40).round()
    if dtype.is_floating_point:
        x[0].view(-1)[3::997] = torch.nan
    return x.long().to(dtype) if dtype == torch.uint8 else x.to(dtype)


def with_gradients(function):
    def both(*arguments):
        result = function(*arguments)
        leaves = [each for each in arguments if each.requires_grad]
        weights = torch.linspace(1, 2, result.numel(), dtype=result.dtype).view(result.shape)
        return result, torch.autograd.grad(result, leaves, weights.to(result.device))

    return both


def doubles(*sizes):
    return torch.randn(sizes, dtype=torch.float64, requires_grad=True)


@pytest.mark.parametrize(
    "dtype", [torch.float32, torch.bfloat16, torch.float16, torch.int64, torch.int8, torch.uint8]
)
def test_sorting_and_selection(dtype):
    def ranked(x):
        return (
            [x.sort(stable=True, dim=1), x.T.sort(stable=True, dim=0, descending=True)],
            [x.topk(5).values, x.topk(30_000, largest=False).values, x.kthvalue(777).values],
            [x.median(1), x.nanmedian(1), x.median(), x[1].median(), x.nanmedian()],
            [x.argmax(), x.argmin(1), x.view(2, 50, -1).max(1), x.view(2, 50, -1).mT.min(1)],
        )

    assert_same(ranked, with_ties(dtype, 2, 40_000), rtol=0, atol=0)


def test_unique():
    def distinct(x, pairs):
        wanted = {"return_inverse": True, "return_counts": True}
        return (
            # PyTorch leaves open which NaN gets which place in the inverse.
            [x.nan_to_num().unique(**wanted), x.unique(return_counts=True), pairs.unique()],
            [x.unique_consecutive(**wanted), pairs.unique(dim=1, **wanted)],
        )

    ops = ["aten::_unique2", "aten::unique_consecutive", "aten::unique_dim"]
    x, pairs = with_ties(torch.float32, 2, 3000), torch.randint(-1, 2, (2, 500, 2))
    assert_same(distinct, x, pairs, fallbacks=ops, rtol=0, atol=0)


def test_searches():
    def found(x, candidates, edges):
        return (
            [torch.isin(x, candidates[:count]) for count in (64, 129)],
            torch.isin(x.nan_to_num().long(), candidates.nan_to_num().long(), invert=True),
            torch.bucketize(x, edges[0], right=True),
            torch.searchsorted(edges, x),
        )

    x, candidates = with_ties(torch.float32, 2, 50_001), with_ties(torch.float32, 1, 129)[0]
    assert_same(found, x, candidates, (torch.randn(2, 100) * 40).round().sort().values)


@pytest.mark.parametrize("order", [1, 2.5, torch.inf])
def test_distances(order):
    between = with_gradients(lambda a, b: torch.cdist(a, b, order))
    assert_same(between, doubles(2, 131, 20), doubles(150, 20))
    assert_same(with_gradients(lambda x: torch.pdist(x, order)), doubles(203, 30))


@pytest.mark.parametrize("mode", ["sum", "mean", "max"])
def test_bags_of_embeddings(mode):
    def bags(table, indices, offsets, *weights):
        weights = weights[0] if weights else None
        return functional.embedding_bag(
            indices, table, offsets, mode=mode, per_sample_weights=weights, padding_idx=3
        )

    indices, offsets = torch.randint(50, (3001,)), torch.tensor([0, 5, 5, 1500, 2900])
    weights = [doubles(3001)] if mode == "sum" else []
    assert_same(with_gradients(bags), doubles(50, 256), indices, offsets, *weights)


def test_lists_of_labels_of_unequal_lengths():
    labels = torch.randint(40, (6, 40))
    labels[range(5), [0, 1, 7, 7, 39]] = -1
    losses = with_gradients(lambda x, y: functional.multilabel_margin_loss(x, y, reduction="none"))
    assert_same(losses, doubles(6, 40), labels)


def test_a_bilinear_layer():
    layer = with_gradients(functional.bilinear)
    assert_same(layer, doubles(700, 5), doubles(700, 40), doubles(90, 5, 40), doubles(90))


@pytest.mark.parametrize("sizes", [(), (300,), (2001, 1)])
def test_broadcast_values_at_repeated_indices(sizes):
    def added(x, indices, values):
        return x.index_put((indices,), values, accumulate=True)

    values = torch.randint(9, sizes)
    assert_same(added, torch.randint(9, (7, 300)), torch.randint(7, (2001,)), values)


def test_histograms():
    def counted(points, weights):
        return points.histc(13), torch.histogramdd(points, [3, 5], weight=weights).hist

    assert_same(counted, doubles(70_001, 2).detach(), doubles(70_001).detach())


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_more_steps_than_half_precision_can_count(dtype):
    def spaced(ends):
        return torch.linspace(*ends, 70_000, dtype=dtype, device=ends.device)

    assert_same(spaced, torch.tensor([-1.0, 1.0]))


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32, torch.complex128])
@pytest.mark.parametrize("width", [1, 3, 4])
def test_many_short_rows(dtype, width):
    def moved(x, index):
        return x[index], x.mT[index], x[:, 1:].flip(0), torch.cat([x, x[..., :1]], -1)

    x = torch.randint(200, (1001, 2, width)).to(dtype)
    assert_same(moved, x, torch.randint(-1001, 1001, (3001,)))
