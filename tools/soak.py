"""Keeps eight threads busy on the device, checks each step against the CPU, and watches the memory.

    python -m tools.soak --minutes 10

It exits with 1 if an answer is wrong, or if the resident memory still grows in the last third.
"""

import argparse
import copy
import os
import pickle
import queue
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

DEVICE = "opwright"
THREADS = 8
_READINGS = 20
# The allocators hold on to more or less from one moment to the next.
_ALLOWED_GROWTH = 1.05
# With this many, the cache of 512 executables was full well before the last third.
_ENOUGH_COMPILES = 1024


def _twins(module: nn.Module) -> dict[str, nn.Module]:
    return {"cpu": module, DEVICE: copy.deepcopy(module).to(DEVICE)}


class Shared:
    """What all threads use: frozen weights, and pending tensors on their way to another thread."""

    def __init__(self) -> None:
        layers = nn.Conv2d(3, 16, 3), nn.GELU(), nn.AvgPool2d(2), nn.Flatten(), nn.Linear(784, 64)
        self.trunk = _twins(nn.Sequential(*layers, nn.LayerNorm(64)).requires_grad_(False))
        self.parcels = queue.SimpleQueue[tuple[Tensor, Tensor]]()


class Worker:
    """One thread's state, on the device and on the CPU. Each method is a kind of step."""

    def __init__(self, shared: Shared, seed: int) -> None:
        self.shared, self.random = shared, Random(seed)
        self.generator = torch.Generator().manual_seed(seed)
        self.head = _twins(nn.Sequential(nn.Linear(64, 256), nn.Tanh(), nn.Linear(256, 10)))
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
        """The two heads are never brought together again, so one wrong update would stay."""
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
        self.shared.parcels.put((moved * 2, x.t() * 2))
        pending, expected = self.shared.parcels.get()
        assert torch.equal(pending.add_(1).cpu(), expected + 1)

    def fall_back(self) -> None:
        x = self._integers(32, 32)
        moved = x.to(DEVICE) + 1
        with opwright.on_host("aten::cumsum"):
            sums = moved.cumsum(0)
        assert torch.equal((sums > 0).nonzero().cpu(), ((x + 1).cumsum(0) > 0).nonzero())

    def compile_anew(self) -> None:
        """Fills the cache of executables early, and keeps it evicting.

        Each sync cuts the graphs at new places, which alone would fill it for the whole soak.
        """
        x = self._integers(self.random.randrange(2, 100), self.random.randrange(2, 100))
        assert torch.equal(x.to(DEVICE).abs().sum(0).cpu(), x.abs().sum(0))

    def work(self, stop: threading.Event) -> Counter[str]:
        kinds = [self.infer, self.train, self.write_through_views, self.transfer, self.fall_back]
        steps = Counter[str]()
        while not (steps and stop.is_set()):
            for step in self.random.sample(kinds, len(kinds)):
                step()
                steps[step.__name__] += 1
            if self.random.random() < 0.1:
                self.compile_anew()
            # This takes the other threads' graphs, wherever they have got to.
            if self.random.random() < 0.02:
                opwright.sync()
        return steps


def _resident_megabytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") >> 20


def soak(seconds: float) -> tuple[Counter[str], list[int]]:
    """Gives the steps of each kind, and the resident MB at even times. A wrong answer raises."""
    shared, stop, memory, start = Shared(), threading.Event(), [], time.monotonic()
    workers = [Worker(shared, seed) for seed in range(THREADS)]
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
    torch.set_num_threads(1)
    steps, memory = soak(60 * parser.parse_args().minutes)
    print(f"{steps.total()} steps were right, with {opwright.report().compiles} compiles.")
    print(f"Resident MB: {', '.join(map(str, memory))}")
    if opwright.report().compiles < _ENOUGH_COMPILES:
        print("The memory is not judged: the cache of executables was still filling.")
        return 0
    last_third = 2 * _READINGS // 3
    return int(max(memory[last_third:]) > _ALLOWED_GROWTH * max(memory[:last_third]))


if __name__ == "__main__":
    sys.exit(main())
