"""Sparse gradients of embeddings, and the sparse tensors that carry them."""

import copy
import io
import pickle

import opwright
import pytest
import torch
from torch import nn
from torch.optim import SGD, Adagrad, SparseAdam
from twins import assert_same, moved

pytestmark = pytest.mark.filterwarnings("ignore:.*[Ss]parse.* invariant")

# They repeat rows, and the last has only the row that some layers take for padding.
BATCHES = torch.tensor([[1, 2, 2, 0, 7, 1], [3, 1, 7, 7, 2, 8], [2, 2, 2, 2, 2, 2]])

OPTIMIZERS = {
    "SparseAdam": lambda weights: SparseAdam(weights, 0.1),
    "SparseAdam up": lambda weights: SparseAdam(weights, 0.1, maximize=True),
    "SGD": lambda weights: SGD(weights, 0.1),
    "momentum": lambda weights: SGD(weights, 0.1, 0.9, dampening=0.2),
    "momentum alone": lambda weights: SGD(weights, 0.1, 0.9, foreach=False),
    "nesterov": lambda weights: SGD(weights, 0.1, 0.9, nesterov=True, maximize=True),
    "Adagrad": lambda weights: Adagrad(weights, 0.1, lr_decay=0.1),
}


def dense(tensor):
    assert tensor.is_sparse
    return tensor.to_dense()


def uncoalesced(device="cpu"):
    indices = torch.tensor([[2, 0, 2, 1], [1, 3, 1, 0]])
    return torch.sparse_coo_tensor(indices, torch.arange(8.0).view(4, 2) - 2, (3, 4, 2)).to(device)


@pytest.mark.parametrize("set_to_none", [True, False])
@pytest.mark.parametrize("padding", [None, 2])
@pytest.mark.parametrize("name", OPTIMIZERS)
def test_an_optimizer_reaches_the_weights_of_the_cpu(name, padding, set_to_none):
    def train(table, batches):
        optimizer = OPTIMIZERS[name](list(table.parameters()))
        for step, ids in enumerate([*batches, *batches]):
            optimizer.zero_grad(set_to_none)
            for each in (ids.view(2, 3), batches[0].int())[: 1 + step % 2]:
                table(each).sin().sum().backward()
            optimizer.step()
        return table.weight, dense(table.weight.grad)

    assert_same(train, nn.Embedding(9, 4, padding, sparse=True), BATCHES)


@pytest.mark.policy("always")
def test_a_compiled_step_reaches_them_too():
    test_an_optimizer_reaches_the_weights_of_the_cpu("SparseAdam", 2, True)
    assert opwright.report().compiled and not opwright.report().interpreted


@pytest.mark.parametrize("last_offset", [False, True])
@pytest.mark.parametrize("padding", [None, 2])
@pytest.mark.parametrize(("mode", "is_weighted"), [("sum", False), ("sum", True), ("mean", False)])
def test_bags(mode, is_weighted, padding, last_offset):
    def train(bags, batches, offsets, weights):
        optimizer = SparseAdam(list(bags.parameters()), 0.1)
        for ids in batches:
            optimizer.zero_grad()
            bags(ids, offsets, weights).sin().sum().backward()
            bags(ids.view(3, 2).int()).square().sum().backward()
            optimizer.step()
        return bags.weight, dense(bags.weight.grad), weights.grad if is_weighted else None

    bags = nn.EmbeddingBag(
        9, 4, mode=mode, sparse=True, padding_idx=padding, include_last_offset=last_offset
    )
    weights = torch.rand(6, requires_grad=True) if is_weighted else None
    assert_same(train, bags, BATCHES, torch.tensor([0, 1, 1, 3, 6][: 4 + last_offset]), weights)


def test_a_table_with_a_dense_gradient_too_and_clipping_and_scaling():
    def train(table, other, ids):
        optimizer = SGD([table.weight, other.weight], 0.1)
        scaler = torch.amp.GradScaler(ids.device.type, init_scale=4)
        scaler.scale((table(ids) @ table.weight.T).sum() + other(ids).square().sum()).backward()
        scaler.unscale_(optimizer)
        norm = nn.utils.clip_grad_norm_([table.weight, other.weight], 0.5)
        scaler.step(optimizer)
        return table.weight, other.weight, norm

    assert_same(train, *(nn.Embedding(9, 4, sparse=True) for _ in range(2)), BATCHES[0])


@pytest.mark.parametrize("name", ["SparseAdam", "momentum", "Adagrad"])
def test_a_step_makes_nothing_of_the_size_of_the_table(name):
    table = nn.Embedding(100_000, 8, padding_idx=2, sparse=True).to("opwright")
    optimizer = OPTIMIZERS[name](list(table.parameters()))

    def step(ids):
        optimizer.zero_grad()
        table(ids.to("opwright")).square().sum().backward()
        optimizer.step()

    step(BATCHES[0])
    before = torch.accelerator.memory_stats()["allocated_bytes.all.allocated"]
    with opwright.strict(), torch.profiler.profile(profile_memory=True) as profile:
        step(BATCHES[1])
    on_device = torch.accelerator.memory_stats()["allocated_bytes.all.allocated"] - before
    on_host = max(event.cpu_memory_usage for event in profile.events())
    assert 0 < on_device < table.weight.nbytes / 100 and on_host < table.weight.nbytes / 100


def test_a_momentum_buffer_stays_bounded_and_resumes():
    def train(table, batches):
        for _ in range(2):
            optimizer = SGD(table.parameters(), 0.01, 0.9)
            if states:
                optimizer.load_state_dict(torch.load(states.pop()))
            for ids in [*batches] * 3:
                optimizer.zero_grad()
                table(ids).square().sum().backward()
                optimizer.step()
            torch.save(optimizer.state_dict(), file := io.BytesIO())
            states.append(io.BytesIO(file.getvalue()))
        sizes.append(optimizer.state[table.weight]["momentum_buffer"]._nnz())
        states.clear()
        return table.weight

    states, sizes = [], []
    assert_same(train, nn.Embedding(9, 4, sparse=True), BATCHES)
    assert sizes[1] <= 9


def test_a_failed_step_keeps_a_sparse_momentum_buffer():
    table = nn.Embedding(9, 4, sparse=True).to("opwright")
    optimizer = SGD(table.parameters(), 0.1, 0.9)
    table(BATCHES[0].to("opwright")).sum().backward()
    optimizer.step()
    with pytest.raises(ZeroDivisionError):
        optimizer.step(lambda: 1 / 0)
    assert optimizer.state_dict()["state"][0]["momentum_buffer"].is_opwright


def test_a_gradient_prints_moves_and_copies():
    table = nn.Embedding(9, 2, sparse=True)
    twin = moved(table)
    for each in (table, twin):
        each(BATCHES[0].to(each.weight.device)).square().sum().backward()
    gradient, expected = twin.weight.grad, table.weight.grad
    assert "".join(str(gradient).split()).replace("device='opwright:0',", "") == "".join(
        str(expected).split()
    )
    copies = [copy.deepcopy(gradient), pickle.loads(pickle.dumps(gradient)), gradient.double()]
    for each in [*copies, table.to("opwright").weight.grad]:
        assert each.is_opwright
        torch.testing.assert_close(each.to("cpu", torch.float32), table.weight.grad.cpu())
    assert twin.cpu().weight.grad.is_cpu and not opwright.report().fallbacks


def test_a_saved_tensor_loads_onto_the_device():
    torch.save(uncoalesced().coalesce(), file := io.BytesIO())
    loaded = torch.load(io.BytesIO(file.getvalue()), map_location="opwright")
    assert loaded.is_opwright and loaded.is_coalesced()
    torch.testing.assert_close(loaded.cpu(), uncoalesced().coalesce())


@pytest.mark.parametrize(
    "function",
    [
        lambda x: (x.coalesce().indices(), x.coalesce().values()),
        lambda x: (x.coalesce() - 2 * x.coalesce()).values(),
        lambda x: dense(x.add(x.double(), alpha=-3)),
        lambda x: dense(x.add_(x)),
        lambda x: dense(torch.zeros_like(x).add_(x, alpha=2) + torch.zeros_like(x)),
        lambda x: dense(torch.add(x, x, out=torch.zeros_like(x))),
        lambda x: dense(x).half().sub_(x, alpha=0.5),
        lambda x: dense(x).long() + x,
        lambda x: dense(x).transpose(0, 1).contiguous().transpose(0, 1).add_(x),
        lambda x: dense(x.bool()),
        lambda x: dense(dense(x).exp().sparse_mask(x.coalesce())),
        lambda x: dense(x.abs().sqrt() / 2),
        lambda x: (x.norm(), x.sum(), dense(x.isnan())),
    ],
)
def test_arithmetic(function):
    assert_same(function, uncoalesced())


@pytest.mark.filterwarnings("ignore:.*runs on the host")
def test_to_sparse_falls_back():
    assert_same(lambda x: x.to_sparse().values(), torch.eye(3), fallbacks=["aten::_to_sparse"])


@pytest.mark.filterwarnings("ignore:Sparse CSR")
def test_what_is_not_supported_is_a_clear_error():
    x, matrix = uncoalesced("opwright"), torch.eye(3).to_sparse().to("opwright")
    ones = torch.ones(3, 3, device="opwright")
    for call in (x.exp, lambda: matrix @ ones, lambda: torch.sparse.softmax(x, 0), lambda: x * x):
        with pytest.raises(NotImplementedError, match="does not take a sparse tensor on the opw"):
            call()
    compressed = torch.eye(3).to_sparse_csr().to("opwright")
    assert torch.equal(compressed.cpu().to_dense(), torch.eye(3))
    with pytest.raises(NotImplementedError, match="does not take a sparse tensor on the opw"):
        compressed @ ones
    for call, words in [
        (lambda: matrix + ones, "Use add.dense, sparse."),
        (lambda: ones[:2] + matrix, "same size"),
        (lambda: ones + matrix.cpu(), "same device"),
        (lambda: ones.cpu().add_(matrix), "same device"),
        (lambda: ones.long().add_(matrix), "convert result type"),
    ]:
        with pytest.raises(RuntimeError, match=words):
            call()
    beyond = torch.sparse_coo_tensor([[5]], [1.0], (3,), check_invariants=False).to("opwright")
    with pytest.raises(IndexError):
        beyond.to_dense().cpu()


def test_verify_coverage_and_compile_take_a_sparse_table():
    table = nn.Embedding(9, 4, sparse=True)
    opwright.verify(table, BATCHES)
    assert not opwright.coverage(table, BATCHES).on_host
    twin = moved(table)
    torch.compile(lambda ids: twin(ids).square().sum())(BATCHES.to("opwright")).backward()
    table(BATCHES).square().sum().backward()
    assert twin.weight.grad.is_opwright and not opwright.report().fallbacks
    torch.testing.assert_close(dense(twin.weight.grad).cpu(), dense(table.weight.grad))
