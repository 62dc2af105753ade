"""Builds `examples/service` from cold with each profile, and times their requests in turns."""

import resource
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

from turns import Step, heading, ratio, row, take_turns, timed

EXAMPLES = Path(__file__).parent.parent / "examples"
PROFILES = ("release", "service")
REQUESTS_PER_STEP = 200
ROUNDS = 15


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def build(profile: str, target: Path) -> tuple[Path, float]:
    """The program, and the CPU time that it took."""
    command = f"cargo build --quiet --package service --profile {profile} --target-dir".split()
    before = cpu_seconds()
    subprocess.run([*command, target], cwd=EXAMPLES, check=True)
    return target / profile / "service", cpu_seconds() - before


def start(program: Path, stack: ExitStack) -> Step:
    pipe = subprocess.PIPE
    process = subprocess.Popen([program, "lenet.pt2"], cwd=EXAMPLES, stdin=pipe, stdout=pipe)
    requests, answers = stack.enter_context(process).stdin, process.stdout

    def ask() -> None:
        assert requests and answers
        for _ in range(REQUESTS_PER_STEP):
            requests.write(b"lenet.in.safetensors\n")
            requests.flush()
            answers.readline()

    return timed(ask)


def main() -> None:
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        builds = {profile: build(profile, scratch / profile) for profile in PROFILES}
        steps = {profile: start(program, stack) for profile, (program, _) in builds.items()}
        times = take_turns(steps, ROUNDS)
        print(heading("Profile", "CPU time, s", "Size, MB", "A request, µs", "÷ `release`"))
        for profile, (program, seconds) in builds.items():
            megabytes = program.stat().st_size / 1e6
            request = min(times[profile]) / REQUESTS_PER_STEP * 1e6
            figures = f"{seconds:.0f}", f"{megabytes:.1f}", f"{request:.0f}"
            print(row(f"`{profile}`", *figures, ratio(times[profile], times["release"])))


if __name__ == "__main__":
    main()
