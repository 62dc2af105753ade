"""Runs an exported program with the `opwright` command, through files in a folder."""

import os
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

_COMMAND = os.environ.get("OPWRIGHT_BIN", Path(sys.executable).with_name("opwright"))
_MODEL, _INPUTS, _OUTPUTS = "model.pt2", "in.safetensors", "out.safetensors"


def save_model(folder: Path, program: torch.export.ExportedProgram) -> None:
    torch.export.save(program, folder / _MODEL)


def save_inputs(
    folder: Path, program: torch.export.ExportedProgram, inputs: Iterable[Tensor]
) -> None:
    names = map(str, program.graph_signature.user_inputs)
    save_file(dict(zip(names, inputs, strict=True)), folder / _INPUTS)


def run(folder: Path, *options: str) -> "subprocess.CompletedProcess[str]":
    """The command takes the backend that `OPWRIGHT_BACKEND` names."""
    command = [_COMMAND, "run", _MODEL, "--input", _INPUTS, "--output", _OUTPUTS, *options]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def load_outputs(folder: Path, counts: Iterable[int]) -> list[list[Tensor]]:
    """The outputs in order, as groups of these lengths."""
    written = load_file(folder / _OUTPUTS)
    outputs = (written[f"output_{position}"] for position in range(len(written)))
    return [[next(outputs) for _ in range(count)] for count in counts]
