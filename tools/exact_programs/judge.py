"""Compares a program's outputs with PyTorch's. Every bit must match, but any NaN will do."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from .ways import WAYS
from .writer import Program, write


def _sqrt(x: Tensor) -> Tensor:
    """The correctly rounded root. PyTorch takes MKL's, which can be off by one ulp."""
    with np.errstate(invalid="ignore"):
        return torch.tensor(np.sqrt(x.double().numpy())).to(x.dtype)


def difference(program: Program, outputs: list[Tensor]) -> str | None:
    expected = program.function(_sqrt)(*program.inputs)
    for number, ours, theirs in zip(program.outputs, outputs, expected, strict=True):
        if (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape):
            return f"v{number} is {ours.dtype} {ours.shape}, not {theirs.dtype} {theirs.shape}"
        is_equal = (ours == theirs) & (ours.signbit() == theirs.signbit())
        is_off = ~(is_equal | (ours.isnan() & theirs.isnan()))
        if is_off.any():
            found, wanted = ours[is_off][0].item(), theirs[is_off][0].item()
            return f"v{number} has {found} for {wanted}, and {int(is_off.sum())} elements differ"
    return None


def faults(way: str, seeds: Sequence[int]) -> Iterator[str]:
    """A description of each of these programs that differs."""
    programs = [write(seed) for seed in seeds]
    for program, outputs in zip(programs, WAYS[way](programs), strict=True):
        if found := difference(program, outputs):
            dtype = program.inputs[0].dtype
            yield f"Program {program.seed}, in {dtype}: {found}\n{program.source()}"
