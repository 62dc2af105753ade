"""Draws each contender's step time against eager's."""

from pathlib import Path

from matplotlib.figure import Figure
from race import median_ratio
from tables import COLUMNS, DEVICE, Results, best

# Each series has its contenders, its colour and its marker.
SERIES = {
    "opwright, lazy or compiled": (DEVICE, "#0b5cad", "o"),
    "opwright, interpreted": (COLUMNS["Interpreted"], "#cc79a7", "v"),
    "opwright, archive": (COLUMNS["Archive"], "#56b4e9", "D"),
    "Inductor": (COLUMNS["Inductor"], "#e69f00", "s"),
    "ONNX Runtime": (COLUMNS["ONNX Runtime"], "#009e73", "^"),
    "OpenVINO": (COLUMNS["OpenVINO"], "#d55e00", "P"),
    "PyTorch/XLA": (COLUMNS["PyTorch/XLA"], "#777777", "X"),
}


def draw(results: Results, path: Path) -> None:
    figure = Figure(figsize=(8, 1.2 + 0.4 * len(results)), dpi=110, layout="constrained")
    axes = figure.subplots()
    for label, (contenders, colour, marker) in SERIES.items():
        points = [
            (median_ratio(found, outcomes["eager"]), place)
            for place, outcomes in enumerate(results.values())
            if (found := best(outcomes, contenders))
        ]
        if points:
            ratios, places = zip(*points, strict=True)
            axes.scatter(ratios, places, label=label, color=colour, marker=marker, zorder=2)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_xlabel("A step's time ÷ eager PyTorch's. Left is faster.")
    axes.set_yticks(range(len(results)), list(results))
    axes.invert_yaxis()
    axes.grid(color="#e5e5e5", zorder=0)
    axes.spines[:].set_visible(False)
    figure.legend(loc="outside upper center", ncols=3, frameon=False, fontsize="small")
    figure.savefig(path)
