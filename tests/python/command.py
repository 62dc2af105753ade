"""Runs the `opwright` command on an exported program, and compares its outputs with PyTorch's."""

import os
import subprocess
import sys
from pathlib import Path

import torch
from cases import Case
from safetensors.torch import load_file
from torch.export import ExportedProgram

ROOT = Path(__file__).resolve().parents[2]
# The command that pip installed with the package, unless another is named.
BINARY = Path(os.environ.get("OPWRIGHT_BIN", Path(sys.executable).with_name("opwright"))).absolute()
RUN = ("run", "model.pt2", "--input", "in.safetensors", "--output", "out.safetensors")


def opwright(folder: Path, *arguments: str) -> "subprocess.CompletedProcess[str]":
    return subprocess.run([BINARY, *arguments], cwd=folder, capture_output=True, text=True)


def save(folder: Path, case: Case, program: ExportedProgram) -> None:
    torch.export.save(program, folder / "model.pt2")
    case.save_inputs(program, folder / "in.safetensors")


def run(folder: Path, strict: bool = True) -> dict[str, torch.Tensor]:
    result = opwright(folder, *RUN, *(["--strict"] if strict else []))
    assert result.returncode == 0, result.stderr
    return load_file(folder / "out.safetensors")


def refusal(folder: Path, *options: str) -> str:
    """The message of a run that must fail, and must leave an earlier output as it was."""
    output = folder / "out.safetensors"
    output.write_bytes(b"earlier")
    result = opwright(folder, *RUN, *options)
    assert result.returncode == 1, result.stdout + result.stderr
    assert output.read_bytes() == b"earlier"
    return result.stderr


def largest(tensor: torch.Tensor) -> float:
    finite = tensor[tensor.isfinite()]
    return float(finite.abs().max()) if finite.numel() else 0.0


def assert_close(
    outputs: dict[str, torch.Tensor], expected: dict[str, torch.Tensor], tolerance: float
) -> None:
    """Floats may differ by `tolerance` times the output's largest value. All else is exact."""
    assert outputs.keys() == expected.keys()
    for name, tensor in expected.items():
        atol = tolerance * largest(tensor) if tensor.is_floating_point() else 0
        torch.testing.assert_close(
            {name: outputs[name]}, {name: tensor}, rtol=0, atol=atol, equal_nan=True
        )
