"""Runs random programs on the device and in eager PyTorch, and prints each that differs.

python -m tools.random_programs --minutes 30    programs 0, 1, 2 and so on
python -m tools.random_programs --seed 1234     that one, cut down to the lines at fault
"""

import argparse
import itertools
import sys
import time
from collections import Counter

from ..policy import choose_side
from .judge import Verdict, described, judge, shrunk
from .program import Program
from .worker import Worker
from .writer import write


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "tools.random_programs",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--minutes", type=float, default=0, help="how long to go on")
    parser.add_argument("--seed", type=int, default=0, help="that of the first program")
    return parser.parse_args()


def _judged(worker: Worker, seed: int, program: Program, shrinks: bool) -> Verdict:
    verdict = worker.call(judge, program) or Verdict("the process crashed")
    if verdict.fault and shrinks and (shorter := worker.call(shrunk, program)):
        return _judged(worker, seed, shorter, shrinks=False)
    if verdict.fault:
        print(described(seed, program, verdict.fault), flush=True)
    return verdict


def main() -> int:
    choose_side()
    options, start = _parse(), time.monotonic()
    worker, calls, totals = Worker(), Counter[str](), Counter[str]()
    for seed in itertools.count(options.seed):
        # Only PyTorch's CPU kernels run while a program is written, and some crash on odd operands.
        if program := worker.call(write, seed):
            verdict = _judged(worker, seed, program, shrinks=not options.minutes)
            calls.update(line.op for line in program if line.op)
            totals.update(programs=1, faults=int(bool(verdict.fault)))
            totals.update(elements=verdict.elements, by_line=int(verdict.is_line_by_line))
            totals.update(lacking=int(verdict.lacks_dtype))
        else:
            print(f"Program {seed} crashed while PyTorch alone ran it.", flush=True)
        if time.monotonic() - start >= 60 * options.minutes:
            break
    print(
        f"{totals['faults']} of {totals['programs']} programs differ. They made {calls.total()} "
        f"calls of {len(calls)} ops, and read {totals['elements']} elements. {totals['by_line']} "
        f"were judged line by line, and {totals['lacking']} ended at a dtype that an entry lacks."
    )
    return int(totals["faults"] > 0)


if __name__ == "__main__":
    sys.exit(main())
