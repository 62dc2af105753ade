"""Measures how the time and the memory of `opwright run` grow with an archive's ops and weights."""

import argparse
import os
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import nn
from turns import heading, ratio, row

# Layers, and the width of each. A layer is two ops, with the square of its width in weights.
USUAL = {"ops": (250, 16), "weights": (8, 1024)}
TENFOLD = {"ops": (2500, 16), "weights": (8, 3238)}


def export(folder: Path, layers: int, width: int) -> None:
    # The layers differ, or a cut graph's parts would be compiled only once.
    kinds = (nn.Tanh, nn.ReLU, nn.Sigmoid)
    choices = torch.randint(len(kinds), (layers,)).tolist()
    model = nn.Sequential(*(nn.Sequential(nn.Linear(width, width), kinds[n]()) for n in choices))
    x = torch.randn(4, width)
    folder.mkdir()
    torch.export.save(torch.export.export(model, (x,)), folder / "model.pt2")
    save_file({"input": x}, folder / "in.safetensors")


def measure(command: str, folder: Path) -> tuple[float, float]:
    """The seconds of CPU time, and the peak memory in MB, of a run that compiles everything."""
    # A child of this process would start from PyTorch's peak, so GNU time stands between.
    timer = ["time", "--format=%U %S %M", "--output=usage", command]
    run = ["run", "model.pt2", "--input", "in.safetensors", "--output", "out.safetensors"]
    uncached = os.environ | {"OPWRIGHT_CACHE_SIZE": "0"}
    subprocess.run(timer + run, cwd=folder, env=uncached, stdout=subprocess.DEVNULL, check=True)
    user, system, kibibytes = map(float, (folder / "usage").read_text().split())
    return user + system, kibibytes * 1024 / 1e6


def compare(command: str, what: str, rounds: int) -> str:
    with tempfile.TemporaryDirectory() as temporary:
        folders = [Path(temporary, name) for name in ("usual", "tenfold")]
        for folder, sizes in zip(folders, (USUAL, TENFOLD), strict=True):
            export(folder, *sizes[what])
        turns = [[measure(command, folder) for folder in folders] for _ in range(rounds)]
    cells = []
    for quantity in range(2):
        usual, tenfold = ([turn[side][quantity] for turn in turns] for side in range(2))
        medians = (f"{statistics.median(each):.4g}" for each in (usual, tenfold))
        cells += [" to ".join(medians), ratio(tenfold, usual)]
    return row(what, *cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", nargs="?", default="opwright", type=shutil.which)
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    if arguments.command is None:
        parser.error("there is no such command")
    torch.manual_seed(0)
    print(heading("Ten times the", "CPU time, s", "Ratio", "Peak memory, MB", "Ratio"))
    for what in USUAL:
        print(compare(os.path.abspath(arguments.command), what, arguments.rounds), flush=True)


if __name__ == "__main__":
    main()
