"""One case of memory_cases.py in a process of its own: `memory_worker.py CASE DEVICE SCALE FILE`.

The file gets the case's result, and how far it raised the peak of resident memory, in MB.
"""

import ctypes
import gc
import os
import sys
from pathlib import Path

import torch
from memory_cases import CASES
from workloads import WORKLOADS


def megabytes(field: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def main() -> None:
    name, device, scale, path = sys.argv[1:]
    if device == "opwright":
        import opwright  # noqa: F401

    def run() -> torch.Tensor:
        torch.manual_seed(0)
        return CASES[name](device, int(scale))

    # These import what the case will need.
    torch.optim.SGD([torch.ones(1).to(device) + 1]).step()
    WORKLOADS.get(name, list)()
    if device == "opwright" and os.environ["OPWRIGHT_COMPILE"] == "always":
        run()
        gc.collect()
        torch.accelerator.empty_cache()
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    # This resets the peak.
    Path("/proc/self/clear_refs").write_text("5")
    before = megabytes("VmRSS")
    result = run()
    torch.save((result, megabytes("VmHWM") - before), path)


if __name__ == "__main__":
    main()
