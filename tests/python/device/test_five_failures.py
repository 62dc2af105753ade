"""The five failures of docs/failures.md, on whole models."""

import copy
import pickle
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import opwright
import opwright_core
import pytest
import torch
from scripts import ROOT, output_of
from twins import mlp, moved
from workloads import WORKLOADS, optimizer, train_step

EXAMPLES = ROOT / "examples/failures"

pytestmark = pytest.mark.policy("always")


def assert_ran_on_xla():
    report = opwright.report()
    assert report.compiled > 0 and report.interpreted == 0


def losses(model, inputs, steps, after_third=lambda: None):
    """No value is read, and no sync is called, until the loop has ended."""
    descent = optimizer(model)
    schedule = torch.optim.lr_scheduler.ExponentialLR(descent, 0.9)
    results = []
    for step in range(steps):
        if step == 3:
            after_third()
        results.append(train_step(model, descent, inputs))
        schedule.step()
    return torch.tensor([loss.item() for loss in results])


@pytest.mark.parametrize("name", [name for name in WORKLOADS if name.endswith("_train")])
def test_a_workload_trains_with_the_losses_of_the_cpu(name):
    model, inputs, _ = WORKLOADS[name]()
    with opwright.strict():
        actual = losses(moved(model), moved(inputs), 5, opwright.reset_report)
    assert opwright.report().compiles == 0
    assert_ran_on_xla()
    torch.testing.assert_close(actual, losses(model, inputs, 5), rtol=2e-3, atol=0)


def test_segnet_trains_with_its_unpooling_on_the_host():
    model, inputs, _ = WORKLOADS["segnet_train"]()
    with opwright.on_host("aten::max_unpool2d"):
        actual = losses(moved(model), moved(inputs), 2)
    assert opwright.report().fallbacks == {"aten::max_unpool2d": 6}
    assert_ran_on_xla()
    torch.testing.assert_close(actual, losses(model, inputs, 2), rtol=1e-4, atol=0)


def test_faster_rcnn_detects_and_trains(recwarn):
    workload = WORKLOADS["faster_rcnn"]()
    model, inputs = moved(workload.model), moved(workload.inputs)
    with torch.no_grad():
        expected = workload.model(*workload.inputs)
        torch.testing.assert_close(model(*inputs).cpu(), expected, rtol=0, atol=1e-3)
    nms = next(f for f in opwright.report().fallback_details if f.op == "torchvision::nms")
    assert "depends on the values" in nms.reason

    # Which anchors and boxes are sampled is random, unless there is room for them all.
    def step(net, images):
        net.rpn.fg_bg_sampler.batch_size_per_image = 1_000_000
        net.rpn._post_nms_top_n["training"] = 20
        targets = [{"boxes": torch.tensor([[40.0, 30, 200, 260]]), "labels": torch.tensor([2])}]
        parts = net.train()(list(images), moved(targets, images[0].device))
        sum(parts.values()).backward()
        return (
            parts,
            net.rpn.head.cls_logits.bias.grad,
            net.backbone.fpn.layer_blocks[0][0].bias.grad,
        )

    actual, expected = step(model.net, inputs), step(workload.model.net, workload.inputs)
    torch.testing.assert_close(moved(actual, "cpu"), expected, rtol=1e-2, atol=1e-3)
    assert_ran_on_xla()
    assert not [each for each in recwarn if "keeps compiling" in str(each.message)]


def test_loader_threads_change_nothing():
    data, start = torch.randn(24, 20), mlp()

    def load(number):
        row = copy.deepcopy(data[number].to("opwright") * 2)
        return pickle.loads(pickle.dumps(row)).clone().as_strided((5, 4), (4, 1))

    def train(batches):
        model = moved(start)
        descent = torch.optim.SGD(model.parameters(), lr=0.1)
        for batch in batches:
            descent.zero_grad()
            model(batch).square().mean().backward()
            descent.step()
            opwright.sync()
        return moved(list(model.parameters()), "cpu")

    expected = train(map(load, range(24)))
    for _ in range(5):
        with ThreadPoolExecutor(4) as loaders:
            torch.testing.assert_close(train(loaders.map(load, range(24))), expected)
    assert_ran_on_xla()


def test_a_plugin_of_another_version_is_an_exception_and_no_abort(tmp_path):
    source, plugin = ROOT / "frontends/opwright/tests/command/faulty_plugin.c", tmp_path / "old.so"
    real = f'-DREAL="{opwright_core.installed_plugin()}"'
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-w", real, "-DMINOR=7", source, "-o", plugin], check=True
    )
    output = output_of(EXAMPLES / "wrong_runtime.py", OPWRIGHT_PJRT_PLUGIN=plugin)
    assert "cannot start" in output and str(plugin) in output and "0.7" in output


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("frozen_weights", "No op ran on the host"),
        ("foreign_op", "torchvision::nms ran on the host 1 time"),
        ("two_outputs", "equal: True"),
        ("loader_thread", f"total {12 * sum(range(20))}"),
        ("wrong_runtime", "No op ran on the host"),
    ],
)
def test_the_example_runs(name, expected):
    output = output_of(EXAMPLES / f"{name}.py")
    assert expected in output
    assert re.search(r"^0 runs on the interpreter .*, and [1-9]\d* on XLA", output, re.MULTILINE)
