"""One whole job in a process of its own: `job_worker.py JOB DEVICE FILE`.

The file gets the job's result, its seconds, and what the device did.
"""

import sys
import time

import torch
from jobs import JOBS


def main() -> None:
    name, device, path = sys.argv[1:]
    if device == "opwright":
        import opwright
    run = JOBS[name]()
    start = time.perf_counter()
    result = run(device)
    fields = {"seconds": time.perf_counter() - start, "result": result}
    if device == "opwright":
        counts = ("interpreted", "compiled", "compiles")
        fields |= {count: getattr(opwright.report(), count) for count in counts}
    torch.save(fields, path)


if __name__ == "__main__":
    main()
