"""Times the whole jobs of jobs.py on opwright against eager PyTorch, on Linux.

Each run is a new process, with default settings and no disk cache, and its result must be eager's.
With --write, it puts the table in the docs.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import torch
from jobs import JOBS
from race import agrees
from setups import BENCH
from tables import hardware, replace_section
from turns import heading, ratio, row

SETTINGS = {"OPWRIGHT_CACHE_SIZE": "0", "OPWRIGHT_COMPILE": "auto"}


@dataclass
class Run:
    seconds: float
    result: torch.Tensor
    interpreted: int = 0
    compiled: int = 0
    compiles: int = 0


# In each round, eager's run and opwright's.
Rounds = list[tuple[Run, Run]]


def parsed() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"among {', '.join(JOBS)}")
    parser.add_argument("--rounds", type=int, default=3, help="turns for each")
    parser.add_argument("--write", action="store_true", help="update docs/performance.md")
    arguments = parser.parse_args()
    arguments.jobs = arguments.jobs or list(JOBS)
    if not set(arguments.jobs) <= set(JOBS) or arguments.rounds < 1:
        parser.error(f"choose among {', '.join(JOBS)}, with at least 1 round")
    return arguments


def run(name: str, device: str) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "run.pt")
        command = [sys.executable, str(BENCH / "job_worker.py"), name, device, str(path)]
        ended = subprocess.run(command, env=os.environ | SETTINGS, capture_output=True, text=True)
        if ended.returncode:
            raise SystemExit(
                f"{ended.stderr}{name} ended with status {ended.returncode} on {device}"
            )
        return Run(**torch.load(path))


def measure(name: str, count: int) -> Rounds:
    print(f"Running {name}", file=sys.stderr)
    rounds = [(run(name, "cpu"), run(name, "opwright")) for _ in range(count)]
    if not all(agrees(own.result, eager.result) for eager, own in rounds):
        raise SystemExit(f"{name}: opwright's result differs from eager's")
    print(line(name, rounds), file=sys.stderr)
    return rounds


def line(name: str, rounds: Rounds) -> str:
    eager, own = ([each[side].seconds for each in rounds] for side in range(2))
    _, last = rounds[-1]
    counts = last.interpreted, last.compiled, last.compiles
    return row(f"`{name}`", f"{statistics.median(eager):.1f}", ratio(own, eager), *counts)


def table(results: dict[str, Rounds]) -> str:
    lines = [
        f"{hardware()} A job's time ÷ eager's, with its quartiles:\n",
        heading("Job", "Eager, s", "opwright", "Runs interpreted", "Runs on XLA", "Compiles"),
        *(line(name, rounds) for name, rounds in results.items()),
    ]
    mean = statistics.geometric_mean(
        statistics.median(own.seconds / eager.seconds for eager, own in rounds)
        for rounds in results.values()
    )
    return "\n".join([*lines, row("Geometric mean", "", f"{mean:.2f}", "", "", "")])


def main() -> None:
    arguments = parsed()
    print(text := table({name: measure(name, arguments.rounds) for name in arguments.jobs}))
    if arguments.write:
        replace_section(BENCH.parent / "docs" / "performance.md", "jobs", text)


if __name__ == "__main__":
    main()
