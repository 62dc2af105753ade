"""Measures how long the inference workloads' graphs take to lower to typed programs."""

import subprocess
import tempfile
from pathlib import Path

import torch
from safetensors.torch import save_file
from setups import build_example
from turns import heading, row
from workloads import WORKLOADS


def measure(program: Path, name: str, folder: Path) -> str:
    model, inputs, _ = WORKLOADS[name]()
    exported = torch.export.export(model, inputs)
    torch.export.save(exported, folder / "model.pt2")
    names = map(str, exported.graph_signature.user_inputs)
    save_file(dict(zip(names, inputs, strict=True)), folder / "in.safetensors")
    command = [str(program), "model.pt2", "in.safetensors"]
    ops, seconds = subprocess.check_output(command, cwd=folder, text=True).split()
    calls = sum(node.op == "call_function" for node in exported.graph.nodes)
    return row(f"`{name}`", calls, ops, f"{float(seconds) * 1e3:.2f}")


def main() -> None:
    program = build_example("lowering_time")
    print(heading("Workload", "ATen calls", "Ops in the graph", "Lowering and passes, ms"))
    for name in ("resnet18", "efficientnet", "distilbert"):
        with tempfile.TemporaryDirectory() as folder:
            print(measure(program, name, Path(folder)), flush=True)


if __name__ == "__main__":
    main()
