"""Times opwright against eager PyTorch, Inductor, ONNX Runtime, OpenVINO and PyTorch/XLA, on Linux.

It installs the peers, checks the first three answers against eager's, and prints the tables.
With --write, it puts them and a chart in the docs.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import torch
from contenders import CONTENDERS
from race import OURS, Race
from setups import BENCH, Setups, install
from tables import EXPORT_PEERS, Results, replace_section, tables
from unseen import UNSEEN
from workloads import WORKLOADS

ALL = WORKLOADS | UNSEEN
EVERYONE = [*CONTENDERS, "archive"]
USUAL = [each for each in EVERYONE if each != "xla-compiled"]
DOCS = BENCH.parent / "docs"
# Faster R-CNN's control flow depends on the data, so it cannot be exported.
NOT_EXPORTED = {"faster_rcnn"}


def parsed() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"among {', '.join(ALL)}")
    parser.add_argument("--unseen", action="store_true", help="the models that were not tuned on")
    parser.add_argument("--only", nargs="+", choices=EVERYONE, default=USUAL, help="beside eager")
    parser.add_argument("--rounds", type=int, default=7, help="turns for each, at least 2")
    parser.add_argument("--write", action="store_true", help="update docs/performance.md")
    parser.add_argument("--stepper", type=Path, help="a built `timed_steps`, in place of cargo's")
    parser.add_argument("--xla-environment", type=Path, default=BENCH.parent / ".venv-xla")
    arguments = parser.parse_args()
    arguments.workloads = arguments.workloads or list(UNSEEN if arguments.unseen else WORKLOADS)
    if not set(arguments.workloads) <= set(ALL) or arguments.rounds < 2:
        parser.error(f"choose among {', '.join(ALL)}, with at least 2 rounds")
    return arguments


def measure(arguments: argparse.Namespace, scratch: Path) -> Results:
    setups, results = Setups(scratch, arguments.xla_environment, arguments.stepper), {}
    for name in arguments.workloads:
        print(f"Running {name}", file=sys.stderr)
        torch.manual_seed(0)
        workload = ALL[name]()
        left_out = {*EXPORT_PEERS, "archive"} if workload.train or name in NOT_EXPORTED else set()
        chosen = {"eager", *arguments.only} - left_out
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            race = Race(name, workload, setups, Path(folder))
            results[name] = race.run(
                [each for each in EVERYONE if each in chosen], arguments.rounds
            )
        print(tables({name: results[name]}), file=sys.stderr)
    return results


def main() -> None:
    arguments = parsed()
    if set(EXPORT_PEERS) & set(arguments.only) or arguments.write:
        install(sys.executable, "requirements.txt")
        install(sys.executable, "requirements-openvino.txt", "--no-deps")
    with tempfile.TemporaryDirectory() as scratch:
        results = measure(arguments, Path(scratch))
    print(text := tables(results))
    if any(each[name].failure for each in results.values() for name in OURS if name in each):
        raise SystemExit("opwright failed")
    if arguments.write:
        from chart import draw

        section = "unseen" if arguments.unseen else "workloads"
        replace_section(DOCS / "performance.md", section, text)
        if not arguments.unseen:
            draw(results, DOCS / "performance.png")


if __name__ == "__main__":
    main()
