"""Archives, in all the ways in which people export them, give eager PyTorch's outputs."""

import zipfile

import pytest
import torch
from cases import CASES, Case
from command import RUN, assert_close, opwright, run, save
from safetensors.torch import load_file, save_file
from torch.export.experimental import _export_forward_backward

WAYS = [(name, way) for name in CASES for way in ("default", "decomposed")]
# PyTorch's own `run_decompositions` fails on a guard over `**kwargs`.
WAYS.remove(("dynamic_keywords", "decomposed"))
# A strict export takes the longest, and mostly gives the graph of the default one.
WAYS += [
    pytest.param(name, "strict", marks=pytest.mark.slow if place % 4 else ())
    for place, name in enumerate(CASES)
]


@pytest.mark.parametrize(("name", "way"), WAYS)
def test_case(name, way, tmp_path, monkeypatch):
    case = CASES[name]()
    program = case.export(strict=way == "strict")
    save(tmp_path, case, program.run_decompositions() if way == "decomposed" else program)
    expected = case.expected()
    # The export takes longer than the runs, so one test has both sides.
    for policy in ("auto", "never"):
        monkeypatch.setenv("OPWRIGHT_COMPILE", policy)
        assert_close(run(tmp_path, strict=not case.falls_back), expected, case.tolerance)


def test_dropout_in_training_mode_drops_and_rescales(tmp_path):
    case = Case(torch.nn.Dropout(0.25).train(), (torch.ones(100, 100),))
    program = case.export()
    for variant in (program, program.run_decompositions()):
        save(tmp_path, case, variant)
        output = run(tmp_path)["output_0"]
        torch.testing.assert_close(output.unique(), torch.tensor([0, 1 / 0.75]))
        assert float((output == 0).float().mean()) == pytest.approx(0.25, abs=0.03)


@pytest.mark.parametrize(("randomness", "distinct"), [("same", 1), ("different", 4)])
def test_the_lanes_of_a_vmap_draw_as_it_says(randomness, distinct, tmp_path):
    class Model(torch.nn.Module):
        def forward(self, x):
            def each(row):
                return row + torch.rand(64), torch.nn.functional.dropout(row)

            return torch.vmap(each, randomness=randomness)(x)

    case = Case(Model(), (torch.ones(4, 64),))
    save(tmp_path, case, case.export())
    for outputs in (run(tmp_path), case.expected()):
        assert [len(each.unique(dim=0)) for each in outputs.values()] == [distinct, distinct]


def test_a_vmap_gives_a_view_if_its_function_does(tmp_path):
    class Model(torch.nn.Module):
        def forward(self, x):
            y, same = torch.vmap(lambda row: (row.outer(row + 1), row[1:]), in_dims=1)(x)
            same.add_(1)
            return y, x * 1

    case = Case(Model(), (torch.randn(4, 3),))
    save(tmp_path, case, case.export())
    assert_close(run(tmp_path), case.expected(), case.tolerance)


def test_an_archive_that_was_zipped_again(tmp_path):
    case = CASES["plain"]()
    save(tmp_path, case, case.export())
    with zipfile.ZipFile(tmp_path / "model.pt2") as original:
        entries = {name: original.read(name) for name in original.namelist()}
    with zipfile.ZipFile(tmp_path / "model.pt2", "w", zipfile.ZIP_DEFLATED) as again:
        for name in sorted(entries):
            again.writestr(name, entries[name])
    assert_close(run(tmp_path), case.expected(), case.tolerance)


def test_a_model_with_no_inputs_needs_no_input_file(tmp_path):
    case = CASES["no_inputs"]()
    save(tmp_path, case, case.export())
    result = opwright(tmp_path, "run", "model.pt2", "--output", "out.safetensors")
    assert result.returncode == 0, result.stderr
    assert_close(load_file(tmp_path / "out.safetensors"), case.expected(), case.tolerance)


@pytest.mark.parametrize("strict", [False, True])
def test_an_integer_that_tracing_fixed_is_a_constant(strict, tmp_path):
    class Model(torch.nn.Module):
        def forward(self, x, times):
            return sum(x * step for step in range(times)) + times

    auto = torch.export.Dim.AUTO
    x = torch.randn(6)
    case = Case(Model(), (torch.randn(4), 3), dynamic=({0: auto}, auto), other_args=(x, 3))
    save(tmp_path, case, case.export(strict))
    save_file({"x": x}, tmp_path / "in.safetensors")
    assert_close(run(tmp_path), case.expected(), case.tolerance)


def test_a_joint_graph_gives_its_gradients_after_its_loss(tmp_path):
    class Model(torch.nn.Linear):
        def forward(self, x):
            return super().forward(x).square().sum()

    case = Case(Model(3, 2), (torch.randn(4, 3),))
    save(tmp_path, case, _export_forward_backward(case.export()))
    loss = case.model(*case.args)
    expected = (loss.detach(), *torch.autograd.grad(loss, list(case.model.parameters())))
    assert_close(run(tmp_path), {f"output_{n}": each for n, each in enumerate(expected)}, 1e-5)


def test_a_loop_that_writes_to_a_buffer(tmp_path):
    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("total", torch.zeros(3))

        def forward(self, x):
            def body(i, y):
                self.total.add_(y)
                return i + 1, y * 2

            return torch.while_loop(lambda i, y: i < 3, body, (torch.tensor(0), x)), self.total + 0

    case = Case(Model(), (torch.randn(3),))
    with torch.no_grad():
        save(tmp_path, case, case.export())
    assert_close(run(tmp_path), case.expected(), case.tolerance)


def test_the_summary_gives_each_fallback_with_its_reason(tmp_path):
    case = CASES["mask_selection"]()
    save(tmp_path, case, case.export())
    summary = opwright(tmp_path, *RUN).stdout
    assert "aten::nonzero ran on the host" in summary
    assert "depends on the values" in summary


def test_lower_prints_each_graph_of_a_model_that_branches(tmp_path):
    case = CASES["cond_true"]()
    save(tmp_path, case, case.export())
    taken = opwright(tmp_path, "lower", "model.pt2", "--input", "in.safetensors").stdout
    assert taken.count("@main") > 1
    assert "stablehlo.cosine" in taken
    # With no input it runs on zeros, which take the other branch.
    assert "stablehlo.tanh" in opwright(tmp_path, "lower", "model.pt2").stdout
