"""Runs PyTorch's operator suite against the CPU, and writes the figures in docs/operators.md.

    python -m tools.opinfo                                  all of it, which takes an hour
    python -m tools.opinfo --checks int64 --samples 3       a seeded slice
    python -m tools.opinfo nn.functional.conv2d linalg.     the entries with these prefixes

It prints each entry that fails or needs a fallback, and exits with 1 unless the failures are
those of exceptions.toml. It runs on XLA. With OPWRIGHT_COMPILE=never it runs on the interpreter,
and only prints the figures.
"""

import argparse
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor, as_completed

from ..policy import choose_side
from . import figures
from .judge import judge
from .suite import CHECKS, Finding, Verdict, entries_of, is_exception


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "tools.opinfo", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("entries", nargs="*", help="the starts of entries' names")
    parser.add_argument("--checks", nargs="+", choices=CHECKS, default=CHECKS)
    parser.add_argument("--samples", type=int, help="at most this many for each entry")
    parser.add_argument("--jobs", type=int, help="how many processes to use")
    parser.add_argument("--resume", action="store_true", help="skip what was right the last time")
    return parser.parse_args()


def _tasks(options: argparse.Namespace, policy: str) -> list[tuple[str, str]]:
    earlier = figures.latest(policy) if options.resume else {}
    done = {task for task, (finding, _) in earlier.items() if not finding.is_miss}
    tasks = ((check, name) for check in options.checks for name in entries_of(check))
    starts = tuple(options.entries) or ""
    return [task for task in tasks if task[1].startswith(starts) and task not in done]


def _show(check: str, name: str, finding: Finding) -> None:
    detail = " ".join(finding.detail.split())
    print(f"{check} {name}: {finding.verdict}. {detail[:400]}", flush=True)


def main() -> int:
    options, policy, surprises = _parse(), choose_side(), []
    # Nothing has started XLA yet, so each forked worker starts its own.
    with ProcessPoolExecutor(options.jobs, multiprocessing.get_context("fork")) as pool:
        tasks = {
            pool.submit(judge, *task, options.samples): task for task in _tasks(options, policy)
        }
        for future in as_completed(tasks):
            (check, name), finding = tasks[future], future.result()
            figures.log(policy, check, name, options.samples, finding)
            if finding.verdict not in (Verdict.RIGHT, Verdict.NO_SAMPLES):
                _show(check, name, finding)
            # A slice may lack the sample that an exception is about.
            if finding.is_miss != is_exception(check, name) and (
                finding.is_miss or not options.samples
            ):
                surprises.append(f"{check} {name}")
    if surprises:
        print(f"These disagree with exceptions.toml: {', '.join(surprises)}")
    rows = figures.rows(policy)
    print(*rows, sep="", end="")
    if len(rows) < len(CHECKS):
        print("Some checks have yet to run.")
    elif policy == "always":
        figures.write_table(rows)
        print("The figures are written.")
    return 1 if surprises else 0


if __name__ == "__main__":
    sys.exit(main())
