"""The ways to run a program. Each takes several programs, and gives each one's outputs."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from torch import Tensor

from .. import archives
from .writer import Program

Outputs = list[list[Tensor]]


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
    inputs = [program.inputs for program in programs]
    exported = torch.export.export(_Together(programs), (inputs,))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        archives.save_model(folder, exported)
        archives.save_inputs(folder, exported, (x for own in inputs for x in own))
        if (run := archives.run(folder, "--strict")).returncode != 0:
            raise RuntimeError(run.stderr)
        return archives.load_outputs(folder, (len(program.outputs) for program in programs))


WAYS: dict[str, Callable[[Sequence[Program]], Outputs]] = {
    "device": on_the_device,
    "compiled": compiled,
    "archive": in_an_archive,
}
