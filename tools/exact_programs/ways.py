"""The ways to run a program on XLA. Each takes several programs, and gives each one's outputs."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from .writer import Program

Outputs = list[list[Tensor]]
_COMMAND = os.environ.get("OPWRIGHT_BIN", Path(sys.executable).with_name("opwright"))


def on_the_device(programs: Sequence[Program]) -> Outputs:
    import opwright

    outputs = [each.function()(*(x.to("opwright") for x in each.inputs)) for each in programs]
    opwright.sync()
    return [[x.cpu() for x in each] for each in outputs]


def compiled(programs: Sequence[Program]) -> Outputs:
    def run(program: Program) -> list[Tensor]:
        function = torch.compile(program.function(), backend="opwright", fullgraph=True)
        return function(*program.inputs)

    torch.compiler.reset()
    return [run(program) for program in programs]


class _Together(torch.nn.Module):
    def __init__(self, programs: Sequence[Program]) -> None:
        super().__init__()
        self.functions = [program.function() for program in programs]

    def forward(self, inputs: list[list[Tensor]]) -> Outputs:
        return [function(*own) for function, own in zip(self.functions, inputs, strict=True)]


def in_an_archive(programs: Sequence[Program]) -> Outputs:
    """The command takes the backend that `OPWRIGHT_BACKEND` names."""
    inputs = [program.inputs for program in programs]
    exported = torch.export.export(_Together(programs), (inputs,))
    names = map(str, exported.graph_signature.user_inputs)
    named = dict(zip(names, (x for own in inputs for x in own), strict=True))
    files = ["model.pt2", "--input", "in.safetensors", "--output", "out.safetensors"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        torch.export.save(exported, folder / "model.pt2")
        save_file(named, folder / "in.safetensors")
        command = [_COMMAND, "run", "--strict", *files]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        written = load_file(folder / "out.safetensors")
    outputs = (written[f"output_{position}"] for position in range(len(written)))
    return [[next(outputs) for _ in program.outputs] for program in programs]


WAYS: dict[str, Callable[[Sequence[Program]], Outputs]] = {
    "device": on_the_device,
    "compiled": compiled,
    "archive": in_an_archive,
}
