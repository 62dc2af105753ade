"""Compiles random programs with opwright and with `aot_eager`, and prints each that differs.

python -m tools.compiled_programs --minutes 10    programs 0, 1, 2 and so on
python -m tools.compiled_programs --seed 1234     that one
"""

import argparse
import itertools
import sys
import time
from collections import Counter

from ..policy import choose_side
from .judge import judge
from .writer import write


def main() -> int:
    parser = argparse.ArgumentParser(
        "tools.compiled_programs",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--minutes", type=float, default=0, help="how long to go on")
    parser.add_argument("--seed", type=int, default=0, help="that of the first program")
    options, start, totals = parser.parse_args(), time.monotonic(), Counter[str]()
    choose_side()
    for seed in itertools.count(options.seed):
        program = write(seed)
        try:
            totals[judge(program).value] += 1
        except Exception as fault:
            totals["differ"] += 1
            print(f"# Program {seed}\n{program}\n{type(fault).__name__}: {fault}\n", flush=True)
        if time.monotonic() - start >= 60 * options.minutes:
            break
    counts = ", ".join(f"{count} {what}" for what, count in totals.most_common())
    print(f"Of {totals.total()} programs, {counts}.")
    return int(totals["differ"] > 0)


if __name__ == "__main__":
    sys.exit(main())
