"""What test_outside_packages.py runs. The first argument names a job, and the second a folder."""

import functools
import importlib
import os
import runpy
import subprocess
import sys
import warnings
from pathlib import Path
from unittest import mock

import opwright
import torch
from opwright_core import _native
from pytest import raises
from safetensors.torch import load_file, save_file
from scripts import ROOT
from torch._dynamo.testing import CompileCounterWithBackend
from torch.autograd import forward_ad
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

DEVICE = "opwright"


def reference(x, weight):
    return torch.nn.functional.linear(x, weight).relu().square()


def with_gradients(function, device, *inputs):
    inputs = [each.to(device, copy=True).requires_grad_() for each in inputs]
    result = function(*inputs)
    assert result.device.type == device
    seed = torch.arange(result.numel()).view(result.shape).cos().to(result)
    return [each.cpu() for each in (result, *torch.autograd.grad(result, inputs, seed))]


def agrees(function, expected, device, *inputs):
    assert_close(
        with_gradients(function, device, *inputs), with_gradients(expected, "cpu", *inputs)
    )


def compiled(function, **options):
    torch.compiler.reset()
    return torch.compile(function, **{"backend": "opwright", "fullgraph": True} | options)


def the_example(folder):
    importlib.import_module("mylib")
    ops, weight = torch.ops.mylib, torch.randn(4, 3)
    assert ops.feed_forward(torch.empty(7, 3, device="meta"), weight.to("meta")).shape == (7, 4)
    assert not _native.has_started()

    def model(x, weight):
        return ops.squared_relu(ops.feed_forward(x, weight).flatten(0, 1).t() - 1)

    def expected(x, weight):
        return (reference(x, weight).flatten(0, 1).t() - 1).relu().square()

    for device in "cpu", DEVICE:
        counter = CompileCounterWithBackend("opwright")
        dynamic = compiled(model, backend=counter, dynamic=True)
        with opwright.strict():
            agrees(model, expected, device, torch.randn(2, 5, 3).double(), weight.double())
            for rows in 5, 6, 9:
                agrees(dynamic, expected, device, torch.randn(2, rows, 3).double(), weight.double())
        assert counter.frame_count == 1
        # CPU tensors leave the accelerator alone.
        assert (torch.accelerator.current_accelerator() == torch.device(DEVICE)) == (
            device != "cpu"
        )
    torch.library.opcheck(ops.squared_relu, [torch.randn(3, 2).t()], test_utils="test_faketensor")
    with raises(RuntimeError, match=r"mylib::squared_relu: .*i64"):
        ops.squared_relu(torch.ones(2, dtype=torch.long, device="meta"))

    x = torch.randn(5, 3, device=DEVICE, requires_grad=True)
    (slope,) = torch.autograd.grad(ops.squared_relu(x).sum(), x, create_graph=True)
    with raises(NotImplementedError, match="squared_relu_backward has no gradient"):
        slope.sum().backward()
    with forward_ad.dual_level(), raises(NotImplementedError, match="no forward mode"):
        ops.squared_relu(forward_ad.make_dual(x.detach(), x.detach()))
    with raises(NotImplementedError, match=r"`torch\.func` cannot differentiate"):
        torch.func.grad(lambda x: ops.squared_relu(x).sum())(x)
    recomputed = functools.partial(checkpoint, ops.feed_forward, use_reentrant=False)
    agrees(recomputed, reference, DEVICE, torch.randn(5, 3), weight)
    agrees(torch.vmap(ops.squared_relu), lambda x: x.relu().square(), DEVICE, weight)
    with opwright.on_host("mylib::squared_relu"), raises(NotImplementedError, match="custom_op"):
        ops.squared_relu(x)

    runs = torch.tensor([1.0, 1, 2], device=DEVICE)
    opwright.reset_report()
    assert ops.run_lengths(runs).tolist() == [2, 1]
    assert opwright.report().fallbacks == {"mylib::run_lengths": 1}
    assert compiled(lambda x: ops.run_lengths(x) * 2)(runs).tolist() == [4, 2]
    report = opwright.coverage(lambda x: ops.run_lengths(ops.squared_relu(x).detach()), runs)
    assert report.on_host == {"mylib::run_lengths"} and "depends on the values" in report.render()

    the_command_runs_an_export(folder)
    trained = runpy.run_path(ROOT / "examples/custom-ops/train.py")
    assert trained["loss_of"](trained["weight"]).item() < trained["first"] / 20
    with raises(ImportError, match=r"mylib_core\._core has added its own"):
        opwright.load_ops("faulty._core")


def the_command_runs_an_export(folder):
    class Layer(torch.nn.Linear):
        def forward(self, x):
            return torch.ops.mylib.feed_forward(x, self.weight)

    layer, x = Layer(3, 4, bias=False), torch.randn(5, 3)
    program = torch.export.export(layer, (x,), dynamic_shapes=({0: torch.export.Dim("batch")},))
    assert "mylib.feed_forward" in program.graph_module.code
    torch.export.save(program, folder / "layer.pt2")
    x = torch.randn(9, 3)
    save_file({"x": x}, folder / "in.safetensors")
    arguments = "run layer.pt2 --strict --input in.safetensors --output out.safetensors"
    main = "import sys, mylib_core._core as core; status = core.main(); "
    main += "assert 'torch' not in sys.modules; exit(status)"
    subprocess.run(
        [sys.executable, "-c", main, *arguments.split()],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        check=True,
    )
    assert_close(load_file(folder / "out.safetensors")["output_0"], reference(x, layer.weight))


def the_programs_definitions(_):
    calls = []

    def relu(x: torch.Tensor) -> torch.Tensor:
        calls.append("relu")
        return torch.from_numpy(x.numpy(force=True).clip(0) ** 2)

    def layer(x: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
        calls.append("layer")
        return reference(x, weight)

    def define(name, function):
        return torch.library.custom_op(f"mylib::{name}", function, mutates_args=())

    another_version = mock.patch.object(_native, "build", lambda: "9.9.9+0")
    with another_version, raises(ImportError, match=r"the installed package is 9\.9\.9"):
        importlib.import_module("mylib")
    define("squared_relu", layer)
    with raises(ImportError, match="disagree on the schema of mylib::squared_relu"):
        importlib.import_module("mylib")

    warnings.filterwarnings("error", "(?s).*Overriding")
    early = define("squared_relu", relu)
    importlib.import_module("mylib")
    with raises(ValueError, match="disagree on the schema of mylib::feed_forward"):
        define("feed_forward", relu)
    define("feed_forward", layer)
    # As when a notebook runs its cells again.
    early, late = define("squared_relu", relu), define("feed_forward", layer)

    def model(x, weight):
        return early(late(x, weight) - 1)

    def expected(x, weight):
        return (reference(x, weight) - 1).relu().square()

    inputs = torch.randn(5, 3).double(), torch.randn(4, 3).double()
    with opwright.strict():
        agrees(model, expected, DEVICE, *inputs)
        agrees(compiled(model), expected, "cpu", *inputs)
    assert calls == []
    agrees(model, expected, "cpu", *inputs)
    assert calls == ["layer", "relu"]
    opwright.verify(model, *inputs)

    early.register_autograd(lambda _, gradient: torch.full_like(gradient, 7))
    assert with_gradients(early, "cpu", torch.ones(1))[1].item() == 7
    assert with_gradients(early, DEVICE, torch.ones(1))[1].item() == 2

    torch.library.define("mylib::run_lengths", "(Tensor x) -> Tensor")
    torch.library.impl("mylib::run_lengths", "cpu", lambda _: torch.tensor([-1]))
    assert torch.ops.mylib.run_lengths(torch.ones(2)).tolist() == [-1]
    assert torch.ops.mylib.run_lengths(torch.ones(2, device=DEVICE)).tolist() == [2]


def unusual_ops(_):
    opwright.load_ops("faulty._core")
    ops = torch.ops.unusual

    def scaled(x):
        ops.scale_(x[1:], by=3)
        return x + 1

    def joined(x, y):
        result = ops.join([x, y, x])
        return result + result.shape[0]

    def cut(x):
        result = ops.head(x, 6)
        return result + result.shape[0]

    for device in "cpu", DEVICE:
        for function in scaled, compiled(scaled):
            x = torch.ones(2, device=device)
            assert (function(x).tolist(), x.tolist()) == ([2, 4], [1, 3]) and x._version > 0
        with raises(NotImplementedError, match="writes to an argument"):
            ops.scale_(x.requires_grad_().clone())
        agrees(ops.cube, lambda x: x**3, device, torch.randn(3))
        assert torch.func.jvp(ops.cube, (x.detach(),), (x.detach(),))[1].tolist() == [3, 81]
        agrees(ops.grow, torch.exp, device, torch.randn(3))
        agrees(compiled(lambda x: ops.grow(x)), torch.exp, device, torch.randn(3))
        with raises(NotImplementedError, match="custom_op"):
            ops.on_cpu(x)

    # A sum of sizes stays a symbol. A minimum and a product do not, and are still right.
    counter = CompileCounterWithBackend("opwright")
    dynamic = compiled(joined, backend=counter, dynamic=True)
    for x, y in (torch.randn(sizes).split([n, sizes - n]) for sizes, n in [(5, 2), (11, 4)]):
        assert_close(dynamic(x.clone(), y.clone()), torch.cat([x, y, x]) + 2 * len(x) + len(y))
    assert counter.frame_count == 1
    dynamic = compiled(cut, dynamic=True)
    for x in torch.randn(3, 2), torch.randn(9, 2), torch.randn(9, 4):
        assert_close(dynamic(x), x[:6].flatten() + x[:6].numel())

    # The entry has an `int`, for which `custom_op` writes `SymInt`.
    @torch.library.custom_op("unusual::head", mutates_args=())
    def head(x: torch.Tensor, most: int) -> torch.Tensor:
        return x[:most].flatten().clone()

    with opwright.strict():
        assert head(torch.ones(4, device=DEVICE), 3).tolist() == [1, 1, 1]

    x = torch.ones(8, device=DEVICE, requires_grad=True)
    y = ops.noisy(x)
    torch.rand(3, device=DEVICE)
    assert_close(torch.autograd.grad(y.sum(), x)[0], y)
    assert compiled(lambda x: ops.noisy(x) - ops.noisy(x))(x.detach()).any()
    with raises(Exception, match="Name a `forward` op"):
        compiled(lambda x: ops.noisy(x))(x).sum().backward()


def a_late_import(_):
    x = torch.ones(2, device=DEVICE)
    with raises(ImportError, match="already in use"):
        importlib.import_module("mylib")
    assert (x + 1).tolist() == [2, 2]


if __name__ == "__main__":
    torch.manual_seed(0)
    globals()[sys.argv[1]](Path(sys.argv[2]))
