"""The package on each version of PyTorch that it admits, and an op that is defined otherwise."""

import os
import subprocess
import sys
import tempfile
import tomllib

import pytest
from opwright._private import SUPPORTED
from packaging.requirements import Requirement
from scripts import ROOT, output_of, script

# What rests most on PyTorch's C++ and private names.
SELECTION = [
    "device/test_autocast.py",
    "device/test_bystanders.py",
    "device/test_compile.py",
    "device/test_derivatives.py::test_a_recurrent_module",
    "device/test_dispatch.py",
    "device/test_distributed.py::test_collectives_and_data_parallel_under_torchrun",
    "device/test_distributed.py::test_fsdp_chooses_the_device_once_it_is_in_use_and_works_there",
    "device/test_dlpack.py",
    "device/test_huggingface.py::test_a_pretrained_model_trains_generates_and_is_saved",
    "device/test_profiler.py",
    "device/test_sparse.py",
    "device/test_storage.py::test_torch_accelerator",
    "test_exports.py::test_case[cond_true-default]",
    "test_exports.py::test_case[dynamic_attention-decomposed]",
    "test_exports.py::test_case[plain-strict]",
    "test_exports.py::test_case[scan-default]",
    "test_exports.py::test_case[vmap-default]",
]


def test_pip_admits_the_versions_that_the_import_does():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    needs = {each.name: each.specifier for each in map(Requirement, project["dependencies"])}
    assert tuple(needs["torch"].filter(f"2.{minor}" for minor in range(100))) == SUPPORTED


def test_an_op_whose_schema_is_not_its_entrys_runs_on_the_host(tmp_path):
    code = """
        import opwright, torch

        def define(name, signature):
            torch.library.define(f"quantized_decomposed::{name}", f"({signature}) -> Tensor")
            kernel = lambda *arguments: torch.tensor([float(len(arguments))])
            torch.library.impl(f"quantized_decomposed::{name}", "CPU", kernel)

        start, end = "Tensor input, Tensor scales, Tensor zero_points", "ScalarType dtype"
        define("quantize_per_token", f"{start}, int quant_max, int quant_min, {end}")
        levels = "int quant_min, int quant_max"
        define("quantize_per_channel", f"{start}, SymInt axis, {levels}, {end}=float")
        define("convert_element_type.no_fuse", f"Tensor input, {end}, bool copy")

        ops = torch.ops.quantized_decomposed
        x = torch.tensor([[3.0, 200.0]], device="opwright")
        scales, zeros = torch.ones(1, device="opwright"), torch.zeros(1, device="opwright").long()
        print(ops.quantize_per_token(x, scales[None], zeros[None], 127, -128, torch.int8).tolist())
        print(ops.convert_element_type.no_fuse(x, torch.int32, True).tolist())
        print(ops.quantize_per_channel(x, scales, zeros, 0, -128, 127, torch.int8).tolist())
        print(*sorted(opwright.report().fallbacks))
        print(opwright.report())
    """
    swapped, longer, alike, fallbacks, *report = output_of(script(tmp_path, code)).splitlines()
    assert (swapped, longer, alike) == ("[6.0]", "[3.0]", "[[3, 127]]")
    names = [name.removeprefix("quantized_decomposed::") for name in fallbacks.split()]
    assert names == ["convert_element_type.no_fuse", "quantize_per_token"]
    assert "Its schema in this process" in " ".join(report)


@pytest.mark.slow
@pytest.mark.parametrize("version", SUPPORTED)
def test_the_package_works_on(version):
    """Only PyTorch itself is installed, in front of this environment's packages."""
    with tempfile.TemporaryDirectory() as folder:
        install = ("install", "--no-deps", "--no-compile", "--target", f"{folder}/packages")
        output_of("-m", "pip", *install, f"torch=={version}.*")
        paths = filter(None, [f"{folder}/packages", os.environ.get("PYTHONPATH")])
        settings = {"PYTHONPATH": os.pathsep.join(paths), "OPWRIGHT_CACHE_DIR": f"{folder}/cache"}

        found = output_of("-c", "import opwright, torch; print(torch.__file__)", **settings)
        assert found.startswith(folder)
        command = [sys.executable, "-m", "pytest", "-q", "--tb=short", *SELECTION]
        subprocess.run(command, cwd=ROOT / "tests/python", env=os.environ | settings, check=True)
