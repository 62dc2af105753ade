"""Runs one workload with every contender, checks their answers, and times them taking turns."""

import os
import shutil
import statistics
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from setups import Setups
from turns import take_turns
from workloads import Workload

FIRST_STEPS = 3
# Answers may differ from eager's by this share of its largest.
TOLERANCE = 2e-3
OURS = ("interpreted", "lazy", "compiled", "archive")
# These have their first steps timed, and so take them alone.
TIMED_COLD = ("xla", *OURS)


@dataclass
class Outcome:
    """What one contender did on one workload."""

    rounds: list[float] = field(default_factory=list)
    first_steps: float | None = None
    peak_bytes: int = 0
    # How many graphs a second process had to compile in its first steps.
    built_when_warm: int | None = None
    failure: str | None = None


class Failed(Exception):
    """A contender ended, or gave a wrong answer."""


class Inputs:
    """A new set of inputs for each step, the same for all contenders."""

    def __init__(self, first: tuple[torch.Tensor, ...], names: list[str], folder: Path) -> None:
        self.first, self.names, self.folder = first, names, folder

    def file(self, step: int) -> Path:
        path = self.folder / f"inputs-{step}"
        if not path.exists():
            generator = torch.Generator().manual_seed(step)
            orders = (torch.randperm(each.numel(), generator=generator) for each in self.first)
            shuffled = map(torch.take, self.first, orders)
            tensors = (new.view_as(old) for new, old in zip(shuffled, self.first, strict=True))
            save_file(dict(zip(self.names, tensors, strict=True)), path)
        return path


class Worker:
    """A contender's process. See worker.py."""

    def __init__(self, process: "subprocess.Popen[str]", inputs: Inputs, log: Path) -> None:
        self.process, self.inputs, self.log = process, inputs, log
        self.result, self.steps = log.with_suffix(".result"), 0

    def answer(self, question: str | None = None) -> float:
        assert self.process.stdin and self.process.stdout
        if question:
            print(question, file=self.process.stdin, flush=True)
        if not (line := self.process.stdout.readline()):
            last_words = self.log.read_text().strip().splitlines()[-1:]
            raise Failed(f"it ended with status {self.process.wait()}: {''.join(last_words)}")
        return float(line)

    def step(self) -> float:
        self.steps += 1
        return self.answer(f"{self.inputs.file(self.steps)}\t{self.result}")

    def first_steps(self) -> tuple[float, list[torch.Tensor]]:
        steps = [
            (self.step(), load_file(self.result)["output_0"].clone()) for _ in range(FIRST_STEPS)
        ]
        return sum(seconds for seconds, _ in steps), [result for _, result in steps]

    def peak_bytes(self) -> int:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024


class Race:
    def __init__(self, name: str, workload: Workload, setups: Setups, folder: Path) -> None:
        self.name, self.workload, self.setups, self.folder = name, workload, setups, folder
        self.outcomes: dict[str, Outcome] = {}
        self.expected: list[torch.Tensor] = []
        self.inputs = Inputs(
            workload.inputs, [f"inputs_{n}" for n in range(len(workload.inputs))], folder
        )

    def run(self, contenders: list[str], rounds: int) -> dict[str, Outcome]:
        """The first of `contenders` is eager PyTorch."""
        torch.save(self.workload.model.state_dict(), self.folder / "weights.pt")
        if "archive" in contenders:
            self._export()
        self.outcomes = {contender: Outcome() for contender in contenders}
        for step in range(1, FIRST_STEPS + 1):
            self.inputs.file(step)
        with ExitStack() as stack:
            workers = {each: stack.enter_context(self._started(each)) for each in contenders}
            self._warm_up(workers)
            sound = {
                name: each for name, each in workers.items() if not self.outcomes[name].failure
            }
            times = take_turns({name: each.step for name, each in sound.items()}, rounds)
            for name, worker in sound.items():
                self.outcomes[name].rounds = times[name]
                self.outcomes[name].peak_bytes = worker.peak_bytes()
        if "lazy" in sound:
            with self._started("lazy") as again:
                again.answer()
                again.first_steps()
                self.outcomes["lazy"].built_when_warm = int(again.answer("built"))
        return self.outcomes

    def _export(self) -> None:
        program = torch.export.export(self.workload.model, self.workload.inputs)
        torch.export.save(program, self.folder / "model.pt2")
        self.inputs.names = list(map(str, program.graph_signature.user_inputs))

    def _warm_up(self, workers: dict[str, Worker]) -> None:
        for name, worker in workers.items():
            with self._judging(name):
                worker.answer()
        self.expected = workers["eager"].first_steps()[1]
        together = [name for name in workers if name not in (*TIMED_COLD, "eager")]
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda name: self._check(name, workers[name]), together))
        for name in filter(workers.__contains__, TIMED_COLD):
            shutil.rmtree(self.setups.cache(name) / "executables", ignore_errors=True)
            self.outcomes[name].first_steps = self._check(name, workers[name])

    def _check(self, name: str, worker: Worker) -> float | None:
        """The time of the first steps, if their answers are eager's."""
        if self.outcomes[name].failure:
            return None
        with self._judging(name):
            seconds, results = worker.first_steps()
            if not all(map(agrees, results, self.expected)):
                raise Failed("its answer differs from eager's")
            return seconds
        return None

    @contextmanager
    def _judging(self, name: str) -> Iterator[None]:
        try:
            yield
        except Failed as failure:
            print(f"{self.name}, {name}: {failure}", file=sys.stderr)
            self.outcomes[name].failure = str(failure)

    @contextmanager
    def _started(self, contender: str) -> Iterator[Worker]:
        command, settings = self.setups.command(contender, self.name, self.folder)
        log, pipe = self.folder / f"{contender}.log", subprocess.PIPE
        with (
            log.open("w") as errors,
            subprocess.Popen(
                command,
                stdin=pipe,
                stdout=pipe,
                stderr=errors,
                text=True,
                env=os.environ | settings,
            ) as process,
        ):
            try:
                yield Worker(process, self.inputs, log)
            finally:
                process.kill()


def agrees(result: torch.Tensor, expected: torch.Tensor) -> bool:
    if not expected.is_floating_point():
        return torch.equal(result, expected)
    most = TOLERANCE * float(expected.abs().max())
    return result.shape == expected.shape and torch.allclose(result, expected, 0, most)


def median_ratio(outcome: Outcome, baseline: Outcome) -> float:
    return statistics.median(a / b for a, b in zip(outcome.rounds, baseline.rounds, strict=True))
