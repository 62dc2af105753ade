"""An entry's samples as a default export, which the `opwright` command runs with no Python."""

import contextlib
import io
import tempfile
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

from .. import archives
from .answers import difference, outline, promised
from .suite import Finding, Verdict, arguments_of, has_open_elements, samples_of, tensors


class _Calls(torch.nn.Module):
    """Calls an entry once for each of `calls`, whose tensors are the inputs."""

    def __init__(self, entry: Any, calls: list[Any]) -> None:
        super().__init__()
        self.entry, self.calls = entry, calls

    def forward(self, *inputs: Tensor) -> list[list[Tensor]]:
        remaining = iter(inputs)
        calls = tree_map_only(Tensor, lambda _: next(remaining), self.calls)
        results = (tree_leaves(self.entry(*args, **kwargs)) for args, kwargs in calls)
        return [[torch.as_tensor(x) for x in each if x is not None] for each in results]


def _dense(tree: Any) -> Any:
    """The tensors as a safetensors file would hold them."""
    return tree_map_only(Tensor, lambda x: x.clone(memory_format=torch.contiguous_format), tree)


def _export(entry: Any, calls: list[Any], folder: Path) -> list[list[Tensor]] | None:
    """Saves the archive and its inputs, and gives eager's results, if PyTorch can do all that."""
    model, inputs = _Calls(entry, calls), tensors(calls)
    try:
        expected: list[list[Tensor]] = model(*_dense(inputs))
        with contextlib.redirect_stderr(io.StringIO()):
            program = torch.export.export(model, tuple(_dense(inputs)))
        # A few exports have assertions that their own example inputs fail.
        program.module()(*_dense(inputs))
        archives.save_model(folder, program)
    except Exception:
        return None
    archives.save_inputs(folder, program, inputs)
    return expected


def _difference(entry: Any, call: Any, *answers: list[Tensor]) -> str | None:
    if has_open_elements(entry, _dense(call)):
        return difference(entry, *outline(entry, answers))
    actual, expected = (promised(entry, call, answer) for answer in answers)
    return difference(entry, actual, expected)


def judge_export(entry: Any, count: int | None) -> Finding:
    calls = [_dense(arguments_of(s)) for s in samples_of(entry, torch.float32, count, False)]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if (expected := _export(entry, calls, folder)) is None:
            calls = [call for call in calls if _export(entry, [call], folder) is not None]
            expected = _export(entry, calls, folder)
        if not expected:
            return Finding(Verdict.NO_SAMPLES)
        if (run := archives.run(folder)).returncode != 0:
            return Finding(Verdict.RAISES if run.returncode == 1 else Verdict.WRONG, run.stderr)
        outputs = archives.load_outputs(folder, map(len, expected))
    for call, actual, results in zip(calls, outputs, expected, strict=True):
        if found := _difference(entry, call, actual, results):
            return Finding(Verdict.WRONG, f"{found} In {call}")
    return Finding(Verdict.RIGHT if "No op ran on the host" in run.stdout else Verdict.ON_HOST)
