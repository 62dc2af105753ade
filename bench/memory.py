"""Measures the peak memory of the programs of memory_cases.py against eager PyTorch's, on Linux.

Each run is a new process, and its result must be eager's. With --write, it updates the docs.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from memory_cases import CASES
from race import agrees
from setups import BENCH
from tables import hardware, replace_section
from turns import heading, row


def parsed() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"among {', '.join(CASES)}")
    parser.add_argument("--scales", nargs="+", type=int, default=[1, 10])
    parser.add_argument("--policies", nargs="+", default=["auto", "always"])
    parser.add_argument("--write", action="store_true", help="update docs/performance.md")
    arguments = parser.parse_args()
    arguments.cases = arguments.cases or list(CASES)
    if not set(arguments.cases) <= set(CASES):
        parser.error(f"choose among {', '.join(CASES)}")
    return arguments


def run(name: str, device: str, scale: int, policy: str = "auto") -> tuple[torch.Tensor, float]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "run.pt")
        command = [sys.executable, BENCH / "memory_worker.py", name, device, scale, path]
        settings = os.environ | {"OPWRIGHT_COMPILE": policy}
        subprocess.run(list(map(str, command)), env=settings, check=True)
        result, peak = torch.load(path)
        return result, peak


def cells(name: str, scale: int, policies: list[str]) -> list[str]:
    expected, eager = run(name, "cpu", scale)
    runs = [run(name, "opwright", scale, policy) for policy in policies]
    if not all(agrees(result, expected) for result, _ in runs):
        raise SystemExit(f"{name}: opwright's result differs from eager's")
    return [f"{eager:,.0f}", *(f"{peak / eager:.2f}" for _, peak in runs)]


def main() -> None:
    arguments = parsed()
    scales, policies = arguments.scales, arguments.policies
    named = [f"`{policy}`" for policy in policies]
    columns = [title for scale in scales for title in (f"Scale {scale}: eager, MB", *named)]
    lines = [f"{hardware()} The peak ÷ eager's:\n", heading("Case", *columns)]
    for name in arguments.cases:
        figures = [cell for scale in scales for cell in cells(name, scale, policies)]
        lines.append(row(f"`{name}`", *figures))
        print(lines[-1], file=sys.stderr)
    print(text := "\n".join(lines))
    if arguments.write:
        replace_section(BENCH.parent / "docs" / "performance.md", "memory", text)


if __name__ == "__main__":
    main()
