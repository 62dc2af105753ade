"""One contender in a process of its own: `worker.py CONTENDER WORKLOAD FOLDER`.

It says when it is ready. Then each line on standard input names a file of inputs and one for the
result, and is answered with the seconds that the step took.
`timed_steps.rs` does the same for an archive.
"""

import os
import sys
import time
from pathlib import Path

import torch
from contenders import CONTENDERS
from safetensors.torch import load_file, save_file
from unseen import UNSEEN
from workloads import WORKLOADS


def main() -> None:
    contender, name, folder = sys.argv[1:]
    # Libraries print too, so the answers get standard output to themselves.
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    workload = (WORKLOADS | UNSEEN)[name]()
    # Another version of PyTorch may draw other weights from the same seed.
    workload.model.load_state_dict(torch.load(Path(folder) / "weights.pt", mmap=True))
    run = CONTENDERS[contender](workload)
    del workload
    print(0, file=answers)
    for line in sys.stdin:
        if line.strip() == "built":
            import opwright

            print(
                sum(not each.from_disk for each in opwright.report().compile_details), file=answers
            )
            continue
        source, target = line.rstrip("\n").split("\t")
        inputs = tuple(each for _, each in sorted(load_file(source).items()))
        start = time.perf_counter()
        result = run(inputs)
        seconds = time.perf_counter() - start
        save_file({"output_0": result.contiguous()}, target)
        print(seconds, file=answers)


if __name__ == "__main__":
    main()
