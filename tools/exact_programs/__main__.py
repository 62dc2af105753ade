"""Runs random programs of pointwise arithmetic, and prints each that differs from PyTorch.

python -m tools.exact_programs device --count 1000
"""

import argparse
import sys

from ..policy import choose_side
from .judge import faults
from .ways import WAYS

_PROGRAMS_AT_ONCE = 20


def main() -> int:
    parser = argparse.ArgumentParser(
        "tools.exact_programs",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("way", choices=WAYS, help="how to run them")
    parser.add_argument("--seed", type=int, default=0, help="that of the first program")
    parser.add_argument("--count", type=int, default=100, help="how many to run")
    options = parser.parse_args()
    choose_side()
    seeds, count = range(options.seed, options.seed + options.count), 0
    for start in range(0, len(seeds), _PROGRAMS_AT_ONCE):
        for fault in faults(options.way, seeds[start : start + _PROGRAMS_AT_ONCE]):
            print(fault, end="\n\n", flush=True)
            count += 1
    print(f"{count} of {len(seeds)} programs differ.")
    return int(count > 0)


if __name__ == "__main__":
    sys.exit(main())
