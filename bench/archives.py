"""Times a warm step of an archive against eager PyTorch: `python bench/archives.py [WORKLOAD...]`.

An opwright step includes the upload of its inputs and the download of its outputs.
Peak memory is read from /proc, so this runs on Linux.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
from pathlib import Path
from subprocess import PIPE

import torch
from safetensors.torch import load_file, save_file
from turns import heading, ratio, row, take_turns, timed
from workloads import WORKLOADS, Workload

ROOT = Path(__file__).resolve().parent.parent
INFERENCE = ["resnet18", "efficientnet", "distilbert"]


class Stepper:
    """The `timed_steps` example, which holds a loaded model and runs a step for each line."""

    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self.process = process

    def step(self) -> float:
        assert self.process.stdin and self.process.stdout
        print(file=self.process.stdin, flush=True)
        if not (seconds := self.process.stdout.readline()):
            raise SystemExit("opwright failed")
        return float(seconds)

    def peak_bytes(self) -> int:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024


def build_stepper() -> Path:
    command = "cargo build --release -p opwright --example timed_steps --message-format=json"
    built = subprocess.run(command.split(), cwd=ROOT, check=True, stdout=PIPE)
    messages = map(json.loads, built.stdout.splitlines())
    return Path(next(each["executable"] for each in messages if each.get("executable")))


def export(workload: Workload, model: Path, inputs: Path) -> None:
    program = torch.export.export(workload.model, workload.inputs)
    torch.export.save(program, model)
    names = map(str, program.graph_signature.user_inputs)
    save_file(dict(zip(names, workload.inputs, strict=True)), inputs)


def check_answer(workload: Workload, output: Path) -> None:
    with torch.no_grad():
        expected = workload.model(*workload.inputs)
    tolerance = 1e-3 * float(expected.abs().max())
    torch.testing.assert_close(load_file(output)["output_0"], expected, rtol=0, atol=tolerance)


def measure(name: str, executable: Path, rounds: int, folder: Path) -> str:
    workload = WORKLOADS[name]()
    model, inputs, output = (folder / file for file in ("model.pt2", "inputs", "output"))
    export(workload, model, inputs)
    command = [executable, model, inputs, output]
    cold = os.environ | {"OPWRIGHT_CACHE_SIZE": "0"}
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, text=True, env=cold) as run:
        stepper = Stepper(run)
        first = stepper.step()
        eager = timed(torch.no_grad()(lambda: workload.model(*workload.inputs)))
        times = take_turns({"eager": eager, "opwright": stepper.step}, rounds)
        peak = stepper.peak_bytes()
    check_answer(workload, output)

    weights = sum(tensor.nbytes for tensor in workload.model.state_dict().values())
    return row(
        f"`{name}`",
        f"{1e3 * statistics.median(times['eager']):.1f}",
        ratio(times["opwright"], times["eager"]),
        f"{first:.1f}",
        f"{weights / 1e6:.0f}",
        f"{peak / 1e6:.0f}",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=INFERENCE, help=", ".join(INFERENCE))
    parser.add_argument("--rounds", type=int, default=15, help="turns for each side, at least 2")
    parser.add_argument("--stepper", type=Path, help="a built `timed_steps`, instead of cargo's")
    arguments = parser.parse_args()
    if not set(arguments.workloads) <= set(INFERENCE) or arguments.rounds < 2:
        parser.error(f"choose among {', '.join(INFERENCE)}, with at least 2 rounds")

    executable = arguments.stepper or build_stepper()
    columns = "Eager, ms", "opwright ÷ eager", "First step, s", "Weights, MB", "Peak memory, MB"
    print(heading("Workload", *columns))
    for name in arguments.workloads:
        with tempfile.TemporaryDirectory() as folder:
            print(measure(name, executable, arguments.rounds, Path(folder)), flush=True)


if __name__ == "__main__":
    main()
