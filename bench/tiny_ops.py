"""Times a chain of tiny ops, where all the time is overhead, against eager PyTorch."""

import statistics

import opwright
import torch
from turns import ratio, take_turns, timed

PAIRS = 250


def chain(x: torch.Tensor) -> torch.Tensor:
    for _ in range(PAIRS):
        x = (x + x).sin()
    return x


def record_and_drop(x: torch.Tensor) -> None:
    chain(x)
    opwright.sync()  # It finds nothing to compute, and starts the next graph.


def main() -> None:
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
    print(f"and recording and running it {run} times.")


if __name__ == "__main__":
    main()
