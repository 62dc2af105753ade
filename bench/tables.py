"""The benchmark's results, as Markdown."""

import math
import os
import re
import statistics
from collections.abc import Callable, Iterable
from pathlib import Path

import torch
from race import Outcome, median_ratio
from turns import heading, ratio, row

# For each workload, each contender's outcome.
Results = dict[str, dict[str, Outcome]]

# A column shows the best of its contenders.
COLUMNS = {
    "Interpreted": ["interpreted"],
    "Lazy": ["lazy"],
    "Compiled": ["compiled"],
    "Archive": ["archive"],
    "Inductor": ["inductor"],
    "ONNX Runtime": ["onnx"],
    "OpenVINO": ["openvino"],
    "PyTorch/XLA": ["xla", "xla-compiled"],
}
DEVICE = ["lazy", "compiled"]
EXPORT_PEERS = ["onnx", "openvino"]


def best(outcomes: dict[str, Outcome], contenders: list[str]) -> Outcome | None:
    timed = [outcomes[each] for each in contenders if each in outcomes and outcomes[each].rounds]
    return min(timed, key=lambda each: median_ratio(each, outcomes["eager"]), default=None)


def tables(results: Results) -> str:
    parts = [
        f"{hardware()} A step's time ÷ eager's, with its quartiles:",
        _steps(results),
        _summary(results),
        _start_and_memory(results),
    ]
    return "\n\n".join(filter(None, parts))


def replace_section(page: Path, name: str, text: str) -> None:
    marks = f"<!-- {name} -->", f"<!-- end of {name} -->"
    before, rest = page.read_text().split(marks[0])
    page.write_text(f"{before}{marks[0]}\n{text}\n{marks[1]}{rest.split(marks[1])[1]}")


def hardware() -> str:
    described = Path("/proc/cpuinfo").read_text()
    model = re.search(r"model name\s*: (.*)", described)
    processor, vectors = (
        model[1] if model else "a processor",
        torch.backends.cpu.get_cpu_capability(),
    )
    return (
        f"On {len(os.sched_getaffinity(0))} cores of {processor} with {vectors}, and PyTorch "
        f"{torch.__version__}."
    )


def _steps(results: Results) -> str:
    def cell(outcomes: dict[str, Outcome], contenders: list[str]) -> str:
        if found := best(outcomes, contenders):
            return ratio(found.rounds, outcomes["eager"].rounds)
        return "failed" if set(contenders) & set(outcomes) else ""

    ran = {name for outcomes in results.values() for name in outcomes}
    columns = {title: names for title, names in COLUMNS.items() if ran & set(names)}
    lines = [heading("Workload", "Eager, ms", *columns)]
    for name, outcomes in results.items():
        eager = f"{1e3 * statistics.median(outcomes['eager'].rounds):.0f}"
        lines.append(row(f"`{name}`", eager, *(cell(outcomes, each) for each in columns.values())))
    means = (_mean(results, each, ["eager"]) for each in columns.values())
    return "\n".join([*lines, row("Geometric mean", "", *means)])


def _mean(results: Results, contenders: list[str], baselines: list[str]) -> str:
    """Over the workloads that both sides ran."""
    pairs = ((best(each, contenders), best(each, baselines)) for each in results.values())
    logarithms = [math.log(median_ratio(own, other)) for own, other in pairs if own and other]
    return f"{math.exp(statistics.mean(logarithms)):.2f}" if logarithms else ""


def _summary(results: Results) -> str:
    means = {
        "The better of lazy and compiled ÷ eager": _mean(results, DEVICE, ["eager"]),
        "Archives ÷ the faster of ONNX Runtime and OpenVINO": _mean(
            results, ["archive"], EXPORT_PEERS
        ),
    }
    return " ".join(f"{title}: {mean}." for title, mean in means.items() if mean)


def _start_and_memory(results: Results) -> str:
    def seconds(name: str) -> Callable[[dict[str, Outcome]], str]:
        return lambda each: _shown(each.get(name, Outcome()).first_steps, ".1f")

    def memory(name: str) -> Callable[[dict[str, Outcome]], str]:
        def cell(each: dict[str, Outcome]) -> str:
            peak = each.get(name, Outcome()).peak_bytes
            return _shown(peak / each["eager"].peak_bytes if peak else None, ".2f")

        return cell

    columns: dict[str, Callable[[dict[str, Outcome]], str]] = {
        "First three steps, s: lazy": seconds("lazy"),
        "compiled": seconds("compiled"),
        "archive": seconds("archive"),
        "PyTorch/XLA": seconds("xla"),
        "Compiles with a warm cache": lambda each: _shown(
            each.get("lazy", Outcome()).built_when_warm, "d"
        ),
        "Eager's peak, MB": lambda each: f"{each['eager'].peak_bytes / 1e6:.0f}",
        "Lazy ÷ that": memory("lazy"),
        "Compiled ÷ that": memory("compiled"),
    }
    filled = {title: cell for title, cell in columns.items() if any(map(cell, results.values()))}
    rows: Iterable[str] = (
        row(f"`{name}`", *(cell(outcomes) for cell in filled.values()))
        for name, outcomes in results.items()
    )
    return "\n".join([heading("Workload", *filled), *rows])


def _shown(number: float | None, style: str) -> str:
    return "" if number is None else format(number, style)
