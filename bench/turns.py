"""Times contenders that stay alive and take turns, since a shared machine's speed drifts."""

import statistics
import time
from collections.abc import Callable, Mapping

STEPS_PER_TURN = 5
# After a step, each side's worker threads spin for a while, which would slow the other side.
PAUSE_SECONDS = 0.25

# Runs one step, and gives its time in seconds.
Step = Callable[[], float]


def timed(action: Callable[[], object]) -> Step:
    def step() -> float:
        start = time.perf_counter()
        action()
        return time.perf_counter() - start

    return step


def take_turns(steps: Mapping[str, Step], rounds: int) -> dict[str, list[float]]:
    """Each contender's median time in each round."""
    times: dict[str, list[float]] = {name: [] for name in steps}
    for _ in range(rounds):
        for name, step in steps.items():
            time.sleep(PAUSE_SECONDS)
            step()  # Brings this side's weights back into the processor's caches.
            times[name].append(statistics.median(step() for _ in range(STEPS_PER_TURN)))
    return times


def ratio(times: list[float], baseline: list[float]) -> str:
    """The median of the rounds' ratios, with its quartiles."""
    ratios = [a / b for a, b in zip(times, baseline, strict=True)]
    if len(ratios) == 1:
        return f"{ratios[0]:.2f}"
    low, middle, high = statistics.quantiles(ratios, method="inclusive")
    return f"{middle:.2f} ({low:.2f} to {high:.2f})"


def row(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def heading(*columns: str) -> str:
    return f"{row(*columns)}\n{row(*['---'] * len(columns))}"
