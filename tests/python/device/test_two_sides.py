"""The interpreter and XLA give the same, and a graph's move from one to the other is repeatable."""

import json
import warnings
from pathlib import Path

import opwright
import pytest
import torch
from opwright_core import _native
from recurring import data, has_reached_xla, repeat, step
from scripts import output_of, python, script
from torch.nn import functional as F
from twins import mlp, moved, trained


@pytest.fixture
def on_each_side(monkeypatch):
    """Gives a function's result on the interpreter, and on XLA."""

    def on_side(function, policy):
        monkeypatch.setenv("OPWRIGHT_COMPILE", policy)
        _native.restart_policy()
        opwright.reset_report()
        torch.manual_seed(0)
        result, report = function(), opwright.report()
        assert (report.interpreted > 0, report.compiled > 0) == (
            policy == "never",
            policy != "never",
        )
        return result

    return lambda function: [on_side(function, policy) for policy in ("never", "always")]


@pytest.mark.policy("auto")
def test_a_script_gives_the_same_bits_with_a_cold_and_a_warm_disk_cache(tmp_path):
    code = """
        import json, opwright
        from recurring import data, has_reached_xla, repeat, step

        x = data()
        sums = repeat(lambda: step(x).item().hex(), until=has_reached_xla)
        sums.append(step(x).item().hex())
        print(json.dumps([sums, [each.from_disk for each in opwright.report().compile_details]]))
    """
    (tmp_path / "bridge").symlink_to(_native.cache_dir() / "bridge")
    settings = {"OPWRIGHT_CACHE_DIR": tmp_path, "OPWRIGHT_CACHE_SIZE": "1GB"}
    settings["PYTHONPATH"] = Path(__file__).parent
    cold, warm = (json.loads(output_of(script(tmp_path, code), **settings)) for _ in range(2))
    assert (cold[1], warm[1]) == ([False], [True])
    assert cold[0] == warm[0] and len(cold[0]) > 2


@pytest.mark.policy("auto")
def test_a_graph_that_recurs_moves_to_xla_and_stays():
    x = data()
    sums = repeat(lambda: step(x).item(), until=has_reached_xla)
    assert opwright.report().interpreted == len(sums) - 1 > 0
    opwright.reset_report()
    sums += [step(x).item() for _ in range(3)]
    assert (opwright.report().interpreted, opwright.report().compiled) == (0, 3)
    assert sums == pytest.approx([step(data("cpu")).item()] * len(sums), rel=1e-4)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float64])
def test_both_sides_draw_the_same_masks_and_numbers(on_each_side, dtype):
    def drawn():
        x = torch.ones(37, 129, dtype=dtype, device="opwright")
        masks = F.dropout(x, 0.3), F.dropout(x.t(), 0.3), F.dropout1d(x), torch.rand_like(x)
        integers = torch.randint(1000, (99,), device=x.device), torch.randperm(99, device=x.device)
        return moved([*masks, *integers], "cpu")

    interpreted, compiled = on_each_side(drawn)
    torch.testing.assert_close(interpreted, compiled, rtol=0, atol=0)
    assert (interpreted[0] == 0).float().mean().item() == pytest.approx(0.3, abs=0.03)


@pytest.mark.parametrize(
    "fail",
    [
        lambda x, ids: x[ids * 5],
        lambda x, ids: F.embedding(ids - 9, x),
        lambda x, ids: F.cross_entropy(x, ids + 2),
        lambda x, ids: x.index_add(0, ids + 1, x),
        lambda x, ids: ids // (ids - 1),
        lambda x, ids: torch.linalg.cholesky(-x),
    ],
    ids=["index", "embedding", "label", "index_add", "division", "cholesky"],
)
def test_both_sides_raise_the_same_error(on_each_side, fail):
    def error(device="opwright"):
        # These ids are not known at the call.
        ids = torch.arange(3.0, device=device).long()
        with pytest.raises((IndexError, RuntimeError)) as caught:
            fail(torch.eye(3).to(device), ids).cpu()
        return caught.type, str(caught.value)

    error("cpu")
    interpreted, compiled = on_each_side(error)
    assert interpreted == compiled


@pytest.mark.policy("auto")
@pytest.mark.parametrize("device", ["cpu", "opwright"])
def test_a_compiled_function_compiles_its_first_sizes_and_interprets_new_ones(device):
    torch.compiler.reset()
    model = mlp()
    on_device = moved(model, device)
    fast = torch.compile(on_device, backend="opwright")

    def sides(rows):
        opwright.reset_report()
        x = torch.randn(rows, 4)
        results = []
        for net, weights, batch in (fast, on_device, x.to(device)), (model, model, x):
            y = net(batch)
            results.append([y, *torch.autograd.grad(y, weights.parameters(), torch.ones_like(y))])
        opwright.sync()
        torch.testing.assert_close(*results, check_device=False)
        return opwright.report()

    assert sides(5).compiled > 0
    for rows in (6, 7, 11):
        report = sides(rows)
        assert (report.compiles, report.compiled) == (0, 0) and report.interpreted > 0


@pytest.mark.policy("always")
def test_a_resumed_run_is_exact(tmp_path):
    code = """
        import sys, torch, opwright
        from twins import mlp, trained

        torch.manual_seed(0)
        model, x = mlp(torch.nn.Dropout()).to("opwright"), torch.randn(64, 4).to("opwright")
        optimizer = torch.optim.AdamW(model.parameters(), lr=0.01)
        if sys.argv[2] == "resumed":
            weights, moments, random = torch.load(sys.argv[1])
            model.load_state_dict(weights)
            optimizer.load_state_dict(moments)
            torch.opwright.set_rng_state(random)
        else:
            trained(model, optimizer, x, steps=4)
            state = model.state_dict(), optimizer.state_dict(), torch.opwright.get_rng_state()
            torch.save(state, sys.argv[1])
        print([each.tolist() for each in trained(model, optimizer, x, steps=4)])
    """
    command = script(tmp_path, code), tmp_path / "checkpoint.pt"
    straight, resumed = (
        output_of(*command, way, PYTHONPATH=Path(__file__).parent)
        for way in ("straight", "resumed")
    )
    assert straight == resumed


@pytest.mark.policy("always")
def test_a_program_that_keeps_compiling_gets_one_warning_that_names_the_size():
    with pytest.warns(RuntimeWarning) as caught:
        for rows in range(2, 40):
            torch.ones(rows, 17).to("opwright").asinh().cpu()
    (warning,) = caught
    assert warning.filename == __file__
    assert "`self` of aten::asinh changed from " in str(warning.message)
    assert ", 17]" in str(warning.message)


@pytest.mark.policy("always")
def test_graphs_that_only_begin_alike_get_no_warning():
    with warnings.catch_warnings(action="always", record=True) as caught:
        names = ["abs", "ceil", "cos", "cosh", "erf", "exp", "floor", "log"]
        names += ["neg", "sign", "sin", "sinh", "sqrt", "tan", "tanh", "trunc"]
        for rows, name in enumerate(names, 1):
            getattr(torch.ones(rows, 19).to("opwright").atan(), name)().cpu()
    assert not caught and opwright.report().compiles == len(names)


@pytest.mark.policy("always")
def test_a_loop_whose_length_keeps_changing_gets_the_warning():
    with pytest.warns(RuntimeWarning, match=r"number of ops changed from \d+ to \d+") as caught:
        for length in range(1, 20):
            x = torch.ones(19).to("opwright")
            for _ in range(length):
                x = x.neg()
            x.cpu()
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("dtype", "seen_as"),
    [
        (torch.complex64, torch.float32),
        (torch.float32, torch.complex64),
        (torch.float32, torch.int16),
        (torch.uint8, torch.bool),
    ],
)
@pytest.mark.parametrize("is_block", [True, False])
def test_an_index_moves_in_a_view_of_another_dtype(on_each_side, dtype, seen_as, is_block):
    def walk(device):
        x = (torch.arange(48 * 8).reshape(48, 8) % 3 % 2).to(dtype).to(device)
        seen = []
        for row in range(1, 24):
            part = x.view(seen_as)[row, :: 1 if is_block else 3]
            seen.append(part.clone())
            part.copy_(part.flip(0))
            opwright.sync()
        assert opwright.report().compiles <= 4
        return torch.stack([each.cpu() for each in seen]), x.cpu()

    expected = walk("cpu")
    for result in on_each_side(lambda: walk("opwright")):
        torch.testing.assert_close(result, expected, rtol=0, atol=0)


def test_flushing_denormals_on_the_cpu_changes_nothing_on_the_device(on_each_side):
    x = torch.full((1 << 20,), 1e-39)
    expected = x + x
    torch.set_flush_denormal(True)
    try:
        results = on_each_side(lambda: (x.to("opwright") + x.to("opwright")).cpu())
        assert x[:1].add(x[:1]).view(torch.int32).item() == 0, "the CPU still flushes"
    finally:
        torch.set_flush_denormal(False)
    assert all(torch.equal(result, expected) for result in results)


@pytest.mark.policy("never")
def test_the_interpreter_adds_a_running_sum_in_the_order_of_the_cpu():
    x = torch.rand(5000, dtype=torch.float64, generator=torch.Generator().manual_seed(0)) ** 40
    assert torch.equal(x.to("opwright").cumsum(0).cpu(), x.cumsum(0))


@pytest.mark.policy("auto")
def test_by_default_changing_sizes_compile_nothing_and_get_no_warning(recwarn):
    model = moved(mlp())
    optimizer = torch.optim.Adam(model.parameters())
    for rows in range(2, 40):
        trained(model, optimizer, torch.ones(rows, 4).to("opwright"), steps=1)
    assert not recwarn and opwright.report().compiles == 0 < opwright.report().interpreted


def test_an_unknown_policy_is_refused():
    code = "import torch, opwright; torch.ones(1, device='opwright')"
    result = python("-c", code, OPWRIGHT_COMPILE="sometimes")
    assert "OPWRIGHT_COMPILE" in result.stderr and "auto, always or never" in result.stderr
