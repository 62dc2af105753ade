"""Times a warm step of opwright against eager PyTorch: `python bench/compare.py [WORKLOAD...]`.

A shared machine's speed drifts within minutes, so both sides stay alive and take turns, and the
result is the median of the rounds' ratios. An opwright step includes the upload of its inputs and
the download of its outputs. Peak memory is read from /proc, so this runs on Linux.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors.torch import load_file, save_file
from workloads import WORKLOADS, Workload

ROOT = Path(__file__).resolve().parent.parent
INFERENCE = ["resnet18", "efficientnet", "distilbert"]
STEPS_PER_TURN = 5
# After a step, each side's worker threads spin for a while, which would slow the other side.
PAUSE_SECONDS = 0.25


class Timing(NamedTuple):
    eager: float
    opwright: float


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
    built = subprocess.run(command.split(), cwd=ROOT, check=True, stdout=subprocess.PIPE)
    messages = map(json.loads, built.stdout.splitlines())
    return Path(next(each["executable"] for each in messages if each.get("executable")))


def eager_step(workload: Workload) -> float:
    start = time.perf_counter()
    with torch.no_grad():
        workload.model(*workload.inputs)
    return time.perf_counter() - start


def turn(step: Callable[[], float]) -> float:
    time.sleep(PAUSE_SECONDS)
    step()  # Brings this side's weights back into the processor's caches.
    return statistics.median(step() for _ in range(STEPS_PER_TURN))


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
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as run:
        stepper = Stepper(run)
        first = stepper.step()
        timings = [
            Timing(turn(lambda: eager_step(workload)), turn(stepper.step)) for _ in range(rounds)
        ]
        peak = stepper.peak_bytes()
    check_answer(workload, output)

    eager, opwright = (1e3 * statistics.median(side) for side in zip(*timings, strict=True))
    low, ratio, high = statistics.quantiles(each.opwright / each.eager for each in timings)
    weights = sum(tensor.nbytes for tensor in workload.model.state_dict().values())
    return (
        f"| `{name}` | {eager:.1f} | {opwright:.1f} | {ratio:.2f} ({low:.2f} to {high:.2f}) "
        f"| {first:.1f} | {weights / 1e6:.0f} | {peak / 1e6:.0f} |"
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
    columns = ["Workload", "Eager, ms", "opwright, ms", "Median ratio (quartiles)"]
    columns += ["First step, s", "Weights, MB", "Peak memory, MB"]
    print(f"| {' | '.join(columns)} |\n|{' --- |' * len(columns)}")
    for name in arguments.workloads:
        with tempfile.TemporaryDirectory() as folder:
            print(measure(name, executable, arguments.rounds, Path(folder)), flush=True)


if __name__ == "__main__":
    main()
