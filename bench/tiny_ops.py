"""Times tiny ops, where all the time is overhead, against eager PyTorch."""

import statistics
from collections.abc import Callable
from functools import partial

import opwright
import torch
from turns import heading, ratio, row, take_turns, timed

PAIRS = 250
LOOP_ROUNDS = 3


def chain(x: torch.Tensor) -> torch.Tensor:
    for _ in range(PAIRS):
        x = (x + x).sin()
    return x


def record_and_drop(x: torch.Tensor) -> None:
    chain(x)
    opwright.sync()  # It finds nothing to compute, and starts the next graph.


def count_up(turns: int, device: str) -> torch.Tensor:
    x = torch.zeros(8, device=device)
    for _ in range(turns):
        x = x + 1
    return x.cpu()


def fill_in(turns: int, device: str) -> torch.Tensor:
    x = torch.zeros(turns, device=device)
    for i in range(turns):
        x[i] = i / 2
    return x.cpu()


def compare_loop(title: str, loop: Callable[[int, str], torch.Tensor], turns: int) -> str:
    torch.testing.assert_close(loop(turns, "opwright"), loop(turns, "cpu"))
    steps = [timed(partial(loop, turns, device)) for device in ("cpu", "opwright")]
    rounds = [[step() for step in steps] for _ in range(LOOP_ROUNDS)]
    eager, own = map(list, zip(*rounds, strict=True))
    each = (f"{1e6 * statistics.median(times) / turns:.1f}" for times in (eager, own))
    return row(title, f"{turns:,}", *each, ratio(own, eager))


def compare_chain() -> None:
    on_cpu = torch.randn(8)
    on_device = on_cpu.to("opwright")
    torch.testing.assert_close(chain(on_device).cpu(), chain(on_cpu))
    steps = {
        "eager": timed(lambda: chain(on_cpu)),
        "recorded": timed(lambda: record_and_drop(on_device)),
        "run": timed(lambda: chain(on_device).cpu()),
    }
    times = take_turns(steps, rounds=15)
    each = 1e6 * statistics.median(times["eager"]) / (2 * PAIRS)
    recorded, run = (ratio(times[name], times["eager"]) for name in ("recorded", "run"))
    print(f"A tiny op takes {each:.1f} µs eagerly. Recording it takes {recorded} times that,")
    print(f"and recording and running it {run} times.\n")


def main() -> None:
    compare_chain()
    print(heading("Loop", "Turns", "A turn, µs: eager", "opwright", "opwright ÷ eager"))
    for title, loop, turns in ("`x = x + 1`", count_up, 50_000), ("`x[i] = v`", fill_in, 20_000):
        for count in (turns // 10, turns):
            print(compare_loop(title, loop, count), flush=True)


if __name__ == "__main__":
    main()
