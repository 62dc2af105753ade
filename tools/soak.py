"""Keeps eight threads busy on the device, checks each step against the CPU, and watches the memory.

    python -m tools.soak --minutes 10

First a fixed number of steps that compile nothing must not grow the memory. Then, for the given
time, the threads also sync and compile at random. It exits with 1 on a wrong answer or a leak.

It runs on XLA unless OPWRIGHT_COMPILE is set. Under `auto` a compile may come at any step, so only
the answers are judged.
"""

import argparse
import copy
import ctypes
import gc
import os
import pickle
import queue
import statistics
import sys
import threading
import time
from collections import Counter
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from pathlib import Path
from random import Random

import opwright
import torch
from torch import Tensor, nn
from torch.testing import assert_close

from .policy import choose_side

DEVICE = "opwright"
THREADS = 8
# A reading at rest varies by about 3 MB.
ALLOWED_MEGABYTES = 8
_WARM_UP_BATCHES = 3
# A batch is then 160 steps.
_ROUNDS_PER_BATCH = 4
_READINGS = 20
# While the threads run, the allocators' free memory varies by this factor.
_ALLOWED_GROWTH = 1.05
# With this many, the cache of 512 executables was full well before the last third.
_ENOUGH_COMPILES = 1024


def _on_both_devices(module: nn.Module) -> dict[str, nn.Module]:
    return {"cpu": module, DEVICE: copy.deepcopy(module).to(DEVICE)}


class Shared:
    """What all threads use: frozen weights, and pending tensors on their way to another thread."""

    def __init__(self) -> None:
        layers = nn.Conv2d(3, 16, 3), nn.GELU(), nn.AvgPool2d(2), nn.Flatten(), nn.Linear(784, 64)
        self.trunk = _on_both_devices(
            nn.Sequential(*layers, nn.LayerNorm(64)).requires_grad_(False)
        )
        self.handed_over = queue.SimpleQueue[tuple[Tensor, Tensor]]()


class Worker:
    """One thread's state, on the device and on the CPU. Each method is a kind of step."""

    def __init__(self, shared: Shared, seed: int) -> None:
        self.shared, self.random = shared, Random(seed)
        self.generator = torch.Generator().manual_seed(seed)
        self.head = _on_both_devices(
            nn.Sequential(nn.Linear(64, 256), nn.Tanh(), nn.Linear(256, 10))
        )
        self.optimizer = {
            device: torch.optim.SGD(head.parameters(), 0.01, momentum=0.9, weight_decay=0.05)
            for device, head in self.head.items()
        }
        self.history = {device: torch.zeros(64, 512, device=device) for device in self.head}

    def _randn(self, *sizes: int) -> Tensor:
        return torch.randn(sizes, generator=self.generator)

    def _integers(self, *sizes: int) -> Tensor:
        return torch.randint(-9, 10, sizes, generator=self.generator).float()

    def infer(self) -> None:
        x, trunk = self._randn(self.random.choice([1, 8]), 3, 16, 16), self.shared.trunk
        assert_close(trunk[DEVICE](x.to(DEVICE)).cpu(), trunk["cpu"](x), rtol=1e-4, atol=1e-4)

    def train(self) -> None:
        """The two copies of the head are never synchronised, so one wrong update stays visible."""
        x, labels = self._randn(8, 3, 16, 16), torch.randint(10, (8,), generator=self.generator)
        after = {}
        for device, head in self.head.items():
            self.optimizer[device].zero_grad()
            scores = head(self.shared.trunk[device](x.to(device)))
            loss = nn.functional.cross_entropy(scores, labels.to(device))
            torch.autograd.backward(loss)
            self.optimizer[device].step()
            after[device] = [each.detach().cpu() for each in (loss, *head.parameters())]
        assert_close(after[DEVICE], after["cpu"], rtol=1e-4, atol=1e-4)

    def write_through_views(self) -> None:
        row, values = self.random.randrange(1, 64), self._integers(512)
        for device, history in self.history.items():
            history[row] = values.to(device)
            history.t()[::2, 0].neg_()
            history.as_strided((8, 8), (513, 2), 3).add_(1).remainder_(7)
        assert torch.equal(self.history[DEVICE].cpu(), self.history["cpu"])

    def transfer(self) -> None:
        x = self._integers(256, 256)
        moved = pickle.loads(pickle.dumps(copy.deepcopy(x.to(DEVICE).t())))
        self.shared.handed_over.put((moved * 2, x.t() * 2))
        pending, expected = self.shared.handed_over.get()
        assert torch.equal(pending.add_(1).cpu(), expected + 1)

    def fall_back(self) -> None:
        x = self._integers(32, 32)
        moved = x.to(DEVICE) + 1
        with opwright.on_host("aten::cumsum"):
            sums = moved.cumsum(0)
        assert torch.equal((sums > 0).nonzero().cpu(), ((x + 1).cumsum(0) > 0).nonzero())

    def compile_anew(self) -> None:
        """Fills the cache of executables or of plans, and then makes it evict."""
        x = self._integers(self.random.randrange(2, 100), self.random.randrange(2, 100))
        assert torch.equal(x.to(DEVICE).abs().sum(0).cpu(), x.abs().sum(0))

    def step_each_kind(self) -> list[str]:
        """One step of each kind that repeats its graphs, in random order. Gives their names."""
        kinds = [self.infer, self.train, self.write_through_views, self.transfer, self.fall_back]
        self.random.shuffle(kinds)
        for step in kinds:
            step()
        return [step.__name__ for step in kinds]

    def work(self, stop: threading.Event) -> Counter[str]:
        steps = Counter[str]()
        while not (steps and stop.is_set()):
            steps.update(self.step_each_kind())
            if self.random.random() < 0.1:
                self.compile_anew()
            # This cuts the other threads' graphs, wherever they have got to.
            if self.random.random() < 0.02:
                opwright.sync()
        return steps


def _workers() -> list[Worker]:
    shared = Shared()
    return [Worker(shared, seed) for seed in range(THREADS)]


def _resident_megabytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") >> 20


def _megabytes_at_rest() -> int:
    """The resident memory, after all work has ended and free memory has been returned."""
    opwright.sync()
    gc.collect()
    torch.get_device_module(DEVICE).empty_cache()
    ctypes.CDLL(None).malloc_trim(0)
    return _resident_megabytes()


def steady_growth(batches: int = 21) -> float:
    """By how many MB the memory grows from the first third of these batches to the last.

    The steps repeat their graphs, so after a warm-up nothing is compiled, and any growth is a leak.
    """

    def run_batch(worker: Worker) -> None:
        for _ in range(_ROUNDS_PER_BATCH):
            worker.step_each_kind()

    workers, memory = _workers(), []
    with ThreadPoolExecutor(THREADS) as pool:
        for _ in range(_WARM_UP_BATCHES + batches):
            list(pool.map(run_batch, workers))
            memory.append(_megabytes_at_rest())
    third = batches // 3
    return statistics.median(memory[-third:]) - statistics.median(memory[-batches:][:third])


def soak(seconds: float) -> tuple[Counter[str], list[int]]:
    """Gives the steps of each kind, and the resident MB at even times. A wrong answer raises."""
    workers, stop, memory, start = _workers(), threading.Event(), [], time.monotonic()
    with ThreadPoolExecutor(THREADS) as pool:
        running = [pool.submit(worker.work, stop) for worker in workers]
        try:
            for reading in range(1, _READINGS + 1):
                pause = start + seconds * reading / _READINGS - time.monotonic()
                wait(running, pause, FIRST_EXCEPTION)
                memory.append(_resident_megabytes())
        finally:
            stop.set()
    return sum((each.result() for each in running), Counter()), memory


def main() -> int:
    parser = argparse.ArgumentParser(
        "tools.soak", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--minutes", type=float, default=10, help="how long to go on")
    minutes = parser.parse_args().minutes
    torch.set_num_threads(1)
    policy = choose_side()
    if policy != "auto":
        growth = steady_growth()
        print(f"Steady steps changed the memory by {growth:+} MB, of {ALLOWED_MEGABYTES} allowed.")
        if growth > ALLOWED_MEGABYTES:
            return 1
    steps, memory = soak(60 * minutes)
    print(f"{steps.total()} steps were right, with {opwright.report().compiles} compiles.")
    print(f"Resident MB: {', '.join(map(str, memory))}")
    if policy != "always" or opwright.report().compiles < _ENOUGH_COMPILES:
        print(
            "A cache of graphs may still have been filling, so eviction was not tested for leaks."
        )
        return 0
    last_third = 2 * _READINGS // 3
    return int(max(memory[last_third:]) > _ALLOWED_GROWTH * max(memory[:last_third]))


if __name__ == "__main__":
    sys.exit(main())
