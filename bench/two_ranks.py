"""Times a step of DistributedDataParallel on two ranks, against eager PyTorch's two ranks.

Start it with `torchrun --nproc-per-node 2`. The same processes run both, in turn.
"""

import argparse
import statistics

import opwright  # noqa: F401
import torch
import torch.distributed as dist
from race import agrees
from setups import BENCH
from tables import hardware, replace_section
from torch.nn.parallel import DistributedDataParallel
from turns import heading, ratio, row, take_turns, timed
from workloads import WORKLOADS, optimizer, train_step

TRAINED = [name for name in WORKLOADS if name.endswith("_train")]


class Replica:
    def __init__(self, name: str, device: str) -> None:
        model, inputs, _ = WORKLOADS[name]()
        self.model = DistributedDataParallel(model.to(device))
        self.optimizer = optimizer(self.model)
        self.inputs = tuple(each.to(device) for each in inputs)

    def step(self) -> torch.Tensor:
        return train_step(self.model, self.optimizer, self.inputs).cpu()


def compare(name: str, rounds: int) -> str:
    eager, own = Replica(name, "cpu"), Replica(name, "opwright")
    # The buckets get their final order in the second step.
    for _ in range(3):
        if not agrees(own.step(), eager.step()):
            raise SystemExit(f"{name}: opwright's loss differs from eager's")
    times = take_turns({"eager": timed(eager.step), "own": timed(own.step)}, rounds)
    milliseconds = f"{1e3 * statistics.median(times['eager']):.0f}"
    return row(f"`{name}`", milliseconds, ratio(times["own"], times["eager"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", nargs="+", choices=TRAINED, default=TRAINED)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--write", action="store_true", help="update docs/performance.md")
    arguments = parser.parse_args()
    dist.init_process_group("gloo")
    lines = [f"{hardware()} A step's time ÷ eager's, with its quartiles:\n"]
    lines += [heading("Workload", "Eager, ms", "opwright")]
    lines += [compare(name, arguments.rounds) for name in arguments.workloads]
    if dist.get_rank() == 0:
        print(text := "\n".join(lines))
        if arguments.write:
            replace_section(BENCH.parent / "docs" / "performance.md", "two ranks", text)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
