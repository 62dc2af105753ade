"""Times a warm step on the device against eager PyTorch: `python bench/device.py [WORKLOAD...]`.

A step moves its inputs to the device, and brings its result back. The first three steps are timed
together, and their answers are checked. Set OPWRIGHT_CACHE_SIZE=0 to time them cold.
"""

import argparse
import copy
import statistics
import time
from collections.abc import Callable

import opwright
import torch
from turns import Step, heading, ratio, row, take_turns, timed
from workloads import WORKLOADS, Workload, optimizer, train_step

TINY = "tiny_ops"
TINY_PAIRS = 250


def stepper(workload: Workload, device: str, is_compiled: bool) -> Callable[[], torch.Tensor]:
    model = copy.deepcopy(workload.model).to(device)
    descent = optimizer(model) if workload.train else None
    call = torch.compile(model, backend="opwright") if is_compiled else model

    def step() -> torch.Tensor:
        inputs = tuple(each.to(device) for each in workload.inputs)
        with torch.set_grad_enabled(workload.train):
            result = train_step(call, descent, inputs) if descent else call(*inputs)
        return result.cpu()

    return step


def measure(name: str, modes: list[str], rounds: int) -> str:
    workload = WORKLOADS[name]()
    eager = stepper(workload, "cpu", is_compiled=False)
    expected = [eager() for _ in range(3)]
    steps, first = {"eager": timed(eager)}, {}
    for mode in modes:
        step, start = stepper(workload, "opwright", mode == "compiled"), time.perf_counter()
        actual = [step() for _ in range(3)]
        first[mode], steps[mode] = time.perf_counter() - start, timed(step)
        tolerance = 2e-3 * float(expected[0].abs().max())
        torch.testing.assert_close(actual, expected, rtol=0, atol=tolerance)
    times = take_turns(steps, rounds)
    cells = ((ratio(times[mode], times["eager"]), f"{first[mode]:.0f}") for mode in modes)
    milliseconds = f"{1e3 * statistics.median(times['eager']):.1f}"
    return row(f"`{name}`", milliseconds, *(cell for pair in cells for cell in pair))


def chain(x: torch.Tensor) -> torch.Tensor:
    for _ in range(TINY_PAIRS):
        x = (x + x).sin()
    return x


def record_and_drop(x: torch.Tensor) -> None:
    chain(x)
    opwright.sync()  # It finds nothing to compute, and starts the next graph.


def measure_tiny_ops(rounds: int) -> str:
    on_cpu = torch.randn(8)
    on_device = on_cpu.to("opwright")
    torch.testing.assert_close(chain(on_device).cpu(), chain(on_cpu))
    steps: dict[str, Step] = {
        "eager": timed(lambda: chain(on_cpu)),
        "recorded": timed(lambda: record_and_drop(on_device)),
        "run": timed(lambda: chain(on_device).cpu()),
    }
    times = take_turns(steps, rounds)
    each = 1e6 * statistics.median(times["eager"]) / (2 * TINY_PAIRS)
    recorded, run = (ratio(times[name], times["eager"]) for name in ("recorded", "run"))
    return f"A tiny op takes {each:.1f} µs eagerly. Recorded: {recorded}. Recorded and run: {run}."


def main() -> None:
    names = [*WORKLOADS, TINY]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=names, help=", ".join(names))
    parser.add_argument("--rounds", type=int, default=9, help="turns for each side, at least 2")
    parser.add_argument("--modes", nargs="+", choices=["lazy", "compiled"], default=["lazy"])
    arguments = parser.parse_args()
    if not set(arguments.workloads) <= set(names) or arguments.rounds < 2:
        parser.error(f"choose among {', '.join(names)}, with at least 2 rounds")

    columns = ((f"{mode.title()} ÷ eager", "First three steps, s") for mode in arguments.modes)
    print(heading("Workload", "Eager, ms", *(column for pair in columns for column in pair)))
    for name in arguments.workloads:
        if name != TINY:
            print(measure(name, arguments.modes, arguments.rounds), flush=True)
    if TINY in arguments.workloads:
        print(f"\n{measure_tiny_ops(arguments.rounds)}")


if __name__ == "__main__":
    main()
