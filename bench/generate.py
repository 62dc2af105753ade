"""Times each token of `generate` on the device, with all defaults, against eager PyTorch.

Each run is a new process with no disk cache. It calls `generate` twice: the first call gives the
first token and the slowest later one, and the second gives the warm token.
"""

import argparse
import os
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise
from multiprocessing import get_context
from typing import Any, NamedTuple

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer
from turns import heading, ratio, row

MODELS = ("distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M-Instruct")
PROMPT, TOKENS = "The house is small and", 48


class Run(NamedTuple):
    tokens: list[int]
    first: float
    slowest_later: float
    warm: float


class Stopwatch:
    """A streamer, to which `generate` gives the prompt and then each token, on the CPU."""

    def __init__(self) -> None:
        self.times = [time.perf_counter()]

    def put(self, tokens: torch.Tensor) -> None:
        self.times.append(time.perf_counter())

    def end(self) -> None:
        del self.times[1]  # The work before the prompt counts towards the first token.

    def seconds(self) -> list[float]:
        return [after - before for before, after in pairwise(self.times)]


def measure(name: str, device: str) -> Run:
    if device == "opwright":
        import opwright  # noqa: F401
    model: Any = AutoModelForCausalLM.from_pretrained(name)
    prompt = AutoTokenizer.from_pretrained(name)(PROMPT, return_tensors="pt").to(device)
    model.to(device)

    def call() -> tuple[list[int], list[float]]:
        watch = Stopwatch()
        text = model.generate(
            **prompt, min_new_tokens=TOKENS, max_new_tokens=TOKENS, streamer=watch
        )
        return text[0].tolist(), watch.seconds()

    (tokens, (first, *later)), (_, (_, *warm)) = call(), call()
    return Run(tokens, first, max(later), statistics.median(warm))


def in_new_process(name: str, device: str) -> Run:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(measure, name, device).result()


def compare(name: str, count: int) -> str:
    rounds = [[in_new_process(name, each) for each in ("cpu", "opwright")] for _ in range(count)]
    eager, own = zip(*rounds, strict=True)

    def both(field: str) -> str:
        medians = (statistics.median(getattr(run, field) for run in runs) for runs in (own, eager))
        return "{:.0f} ({:.0f})".format(*(1e3 * each for each in medians))

    # In half precision, a near tie may go either way, and the texts then part.
    pairs = enumerate(zip(own[0].tokens[-TOKENS:], eager[0].tokens[-TOKENS:], strict=True))
    same = next((place for place, (a, b) in pairs if a != b), TOKENS)
    warm = ratio([run.warm for run in own], [run.warm for run in eager])
    return row(f"`{name}`", *map(both, Run._fields[1:]), warm, f"{same} of {TOKENS}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    os.environ["OPWRIGHT_CACHE_SIZE"] = "0"
    times = ("First token, ms (eager's)", "Slowest later token", "Warm token")
    print(heading("Model", *times, "Warm ÷ eager", "Tokens as eager's"))
    for name in arguments.models:
        print(compare(name, arguments.rounds), flush=True)


if __name__ == "__main__":
    main()
