"""`torch.profiler` sees the device's compiles, runs and fallbacks, and a run's ops and modules."""

import json

import opwright
import pytest
import torch
from torch import nn
from torch.profiler import ProfilerActivity, profile
from twins import mlp, moved, trained

RUNS = {"never": "opwright::run (interpreter)", "always": "opwright::run (XLA)"}
SUFFIXES = {"never": "", "always": " (estimated)"}


class Net(nn.Module):
    """Nearly all of its work is one product."""

    def __init__(self):
        super().__init__()
        self.small = nn.Linear(2, 512)
        self.blocks = nn.ModuleList([nn.Sequential(nn.Linear(512, 2048), nn.ReLU())])

    def forward(self, x):
        return self.blocks[0](self.small(x)).sum()


def rows(profiler):
    return {row.key: row for row in profiler.key_averages()}


def least_times(profiler):
    """The shortest event of each name, which no other process has held up."""
    events = sorted(profiler.events(), key=lambda event: -event.cpu_time_total)
    return {event.name.removeprefix("opwright::"): event.cpu_time_total for event in events}


def ancestors(event):
    while event := event.cpu_parent:
        yield event.name.removeprefix("opwright::")


@pytest.mark.policy("never", "always")
def test_the_time_of_a_run_goes_to_its_ops_and_modules(policy, tmp_path):
    model, x = Net().to("opwright"), torch.rand(512, 2).to("opwright")
    with profile() as profiler, torch.no_grad():
        for _ in range(3):
            model(x).item()
    table, product = rows(profiler), f"opwright::op aten::addmm{SUFFIXES[policy]}"
    time = {name.removeprefix("opwright::"): row.cpu_time_total for name, row in table.items()}
    assert table[RUNS[policy]].count == 3 and table[product].count == 6
    assert {"never": "plan", "always": "compile"}[policy] in time
    least = least_times(profiler)
    assert least["module Net.blocks.0.0"] > least["module Net.small"] > 0
    assert table[RUNS[policy]].cpu_time_total >= time["module Net"] >= time["module Net.blocks.0"]
    reading = table["aten::_local_scalar_dense"]
    assert reading.cpu_time_total - reading.self_cpu_time_total >= time["module Net"]
    last = [event for event in profiler.events() if event.name == product][-1]
    assert list(ancestors(last))[:4] == [
        *("module Net.blocks.0.0", "module Net.blocks.0", "module Net"),
        RUNS[policy].removeprefix("opwright::"),
    ]
    profiler.export_chrome_trace(str(tmp_path / "trace.json"))
    trace = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert {name for name in table if "opwright::" in name} <= {each.get("name") for each in trace}


@pytest.mark.policy("never", "always")
def test_training_is_unchanged_and_its_backward_pass_has_modules():
    def train():
        model = moved(original)
        return moved(trained(model, torch.optim.Adam(model.parameters()), x), "cpu")

    original, x = mlp(), torch.rand(16, 4).to("opwright")
    expected = train()
    opwright.reset_report()
    with profile(activities=[ProfilerActivity.CPU], record_shapes=True) as profiler:
        actual = train()
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)
    table, report = rows(profiler), opwright.report()
    runs = sum(table[name].count for name in RUNS.values() if name in table)
    assert runs == report.interpreted + report.compiled and not report.compiles
    assert {f"opwright::module Sequential.{n} (backward)" for n in range(3)} <= set(table)


@pytest.mark.policy("never")
def test_each_op_gets_its_own_time_among_views_and_numbers():
    x = torch.rand(300, 1000).to("opwright")
    with profile() as profiler:
        for _ in range(3):
            x[1:3].add_(2)
            (x.T[::2].sort(0).values[0] * 3).sum().item()
    ops = {name: time for name, time in least_times(profiler).items() if name.startswith("op ")}
    assert max(ops, key=ops.get) == "op aten::sort" and len(ops) >= 4


@pytest.mark.policy("never")
def test_the_gradient_of_a_view_has_its_module():
    class Crop(nn.Module):
        def forward(self, x):
            return x[1:-1, 1:-1]

    x = torch.rand(100, 100).to("opwright").requires_grad_()
    with profile() as profiler:
        Crop()(x).sin().sum().backward()
        opwright.sync()
    assert "opwright::module Crop (backward)" in rows(profiler)


@pytest.mark.filterwarnings("ignore:.*runs on the host")
def test_fallbacks_are_shown():
    x = torch.rand(4).to("opwright")
    with profile() as profiler, opwright.on_host("aten::sin"):
        x.nonzero(), x.sin(), x.sin()
    found = {name: row.count for name, row in rows(profiler).items() if "fallback" in name}
    assert found == {f"opwright::fallback {op}": n for op, n in opwright.report().fallbacks.items()}
    assert len(found) == 2


@pytest.mark.policy("auto")
def test_a_compiled_function_shows_its_compile_and_its_ops():
    function = torch.compile(lambda x: (x @ x).tanh().sum(), backend="opwright")
    with profile() as profiler:
        function(torch.rand(200, 200).to("opwright")).item()
    names = {"compile (start)", "compile (wait)", "run (XLA)", "op aten::mm (estimated)"}
    assert {f"opwright::{name}" for name in names} <= set(rows(profiler))


@pytest.mark.policy("never")
def test_other_kinds_of_profile_show_the_runs(capfd):
    all_threads = torch.profiler._ExperimentalConfig(profile_all_threads=True)
    model, x = mlp().to("opwright"), torch.rand(16, 4).to("opwright")
    for profiler in (
        profile(experimental_config=all_threads),
        profile(with_stack=True, profile_memory=True),
        torch.autograd.profiler.profile(),
        torch.autograd.profiler.profile(use_device="opwright"),
    ):
        with profiler:
            model(x).sum().item()
        assert RUNS["never"] in rows(profiler)
    assert "Exception" not in capfd.readouterr().err
