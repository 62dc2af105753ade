"""Runs random programs on the device and in eager PyTorch, and prints each that differs.

python -m tools.random_programs --minutes 30    programs 0, 1, 2 and so on
python -m tools.random_programs --seed 1234     that one, cut down to the lines at fault
"""

import argparse
import itertools
import sys
import time
import warnings
from collections import Counter

import torch

from .judge import described, judge, shrunk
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


def main() -> int:
    options, start = _parse(), time.monotonic()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    calls, totals = Counter[str](), Counter[str]()
    for seed in itertools.count(options.seed):
        program = write(seed)
        verdict = judge(program)
        if verdict.fault:
            shown = program if options.minutes else shrunk(program)
            print(described(seed, shown, judge(shown).fault or verdict.fault), flush=True)
        calls.update(line.op for line in program if line.op)
        totals.update(programs=1, faults=int(bool(verdict.fault)))
        totals.update(elements=verdict.elements, excused=verdict.excused)
        totals.update(lacking=int(verdict.lacks_dtype))
        if time.monotonic() - start >= 60 * options.minutes:
            break
    print(
        f"{totals['faults']} of {totals['programs']} programs differ, and {totals['lacking']} met "
        f"a dtype that an entry lacks. They made {calls.total()} calls of {len(calls)} ops. "
        f"{totals['excused']} of {totals['elements']} elements were "
        f"put down to rounding."
    )
    return int(totals["faults"] > 0)


if __name__ == "__main__":
    sys.exit(main())
