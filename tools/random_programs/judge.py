"""Tells a fault from rounding.

Each tensor that a program reads must be the CPU's within what one op may round. Rounding can grow,
or tip a comparison. So an element that is further off is put to twins of the program, which run on
the CPU with each result nudged by that much. It is excused only if a twin is about as far off, at
that very element. The excuses are counted, and rare.
"""

import contextlib
import functools
import math
import re
from dataclasses import dataclass

import opwright
import torch
from torch import Tensor

from .program import Line, Program, Run, run

# The `rtol` of `torch.testing.assert_close`, which is what a sample allows.
_ROUNDING = {
    torch.float16: 1e-3,
    torch.bfloat16: 1.6e-2,
    torch.float32: 1.3e-6,
    torch.float64: 1e-7,
}
_TWINS = 100
# How much further off than its worst twin an element may be.
_SLACK = 4
_LACKS_DTYPE = re.compile(r"It takes [\w ]+, not [a-z]+\d*\.")


@dataclass(frozen=True)
class Verdict:
    fault: str | None = None
    elements: int = 0
    excused: int = 0
    lacks_dtype: bool = False
    """Whether the program ended early, at a dtype that an entry says it does not take."""


def judge(program: Program) -> Verdict:
    layouts: list[dict[str, tuple[int, ...]]] = []

    def note_layouts(state: Run, line: Line) -> None:
        layouts.append({name: state.live[name].stride() for name in line.writes})

    def follow_layouts(state: Run, line: Line) -> None:
        """A result's strides can differ between devices, but later lines count on the CPU's."""
        for name, strides in layouts[state.lines_done].items():
            x = state.live[name]
            axes = zip(x.shape, x.stride(), strides, strict=False)
            if x.numel() and any(size > 1 and ours != theirs for size, ours, theirs in axes):
                copy = x.new_empty_strided(x.shape, strides).copy_(x)
                x.set_(copy.untyped_storage(), 0, x.shape, strides)

    expected = run(program, "cpu", note_layouts)
    actual = run(program, "opwright", follow_layouts)
    actual.live.clear()
    _drop_pending_errors()
    return compare(program, actual, expected)


def _drop_pending_errors() -> None:
    try:
        opwright.sync()
    except Exception:
        _drop_pending_errors()


def compare(program: Program, actual: Run, expected: Run) -> Verdict:
    @functools.cache
    def twin(seed: int) -> Run:
        return run(program, "cpu", functools.partial(_nudge, torch.Generator().manual_seed(seed)))

    elements = excused = 0
    pairs = zip(actual.readings, expected.readings, strict=False)
    for place, ((name, ours), (_, theirs)) in enumerate(pairs):
        if ours.dtype != theirs.dtype:
            return Verdict(f"{name} is {ours.dtype}, and should be {theirs.dtype}")
        distance = _distance(ours, theirs)
        is_off = distance > _tolerance(theirs)
        elements, excused = elements + is_off.numel(), excused + int(is_off.sum())
        for seed in range(_TWINS):
            if is_off.any() and place < len(readings := twin(seed).readings):
                is_off &= distance > _excuse(readings[place][1], theirs)
        if is_off.any():
            return Verdict(f"{name} {_difference(ours, theirs, is_off)}")
    if actual.error and _LACKS_DTYPE.search(str(actual.error)):
        return Verdict(None, elements, excused, lacks_dtype=True)
    if actual.error and all(twin(n).lines_done > actual.lines_done for n in range(_TWINS)):
        return Verdict(f"`{program[actual.lines_done].text}` raises: {actual.error}")
    return Verdict(None, elements, excused)


def _excuse(twin: Tensor, theirs: Tensor) -> Tensor:
    """How far off each element may be. Where a twin has no digit right, any distance will do."""
    distance = _distance(twin, theirs)
    is_lost = 2 * distance >= (_magnitudes(theirs).flatten().clamp(min=1) if theirs.numel() else 1)
    return (_SLACK * distance).where(~is_lost, math.inf)


def _magnitudes(tensor: Tensor) -> Tensor:
    return tensor.to(torch.complex128).abs().nan_to_num(0, 0)


def agree(ours: Tensor, theirs: Tensor) -> bool:
    return bool((_distance(ours, theirs) <= _SLACK * _tolerance(theirs)).all())


def _distance(ours: Tensor, theirs: Tensor) -> Tensor:
    """For each element of `theirs`, or for one if it has none."""
    if ours.shape != theirs.shape or not theirs.numel():
        far = 0.0 if ours.shape == theirs.shape else math.inf
        return torch.full((max(theirs.numel(), 1),), far)
    is_same = (ours == theirs) | (ours.isnan() & theirs.isnan())
    apart = (ours.to(torch.complex128) - theirs.to(torch.complex128)).abs()
    # Large integers that differ can be the same as floats.
    return apart.nan_to_num(math.inf, math.inf).clamp(min=1e-300).where(~is_same, 0).flatten()


def _rounding(tensor: Tensor) -> float:
    return _ROUNDING.get(tensor.dtype.to_real(), 0)


def _tolerance(tensor: Tensor) -> Tensor | float:
    if not (_rounding(tensor) and tensor.numel()):
        return 0
    return _rounding(tensor) * _magnitudes(tensor).flatten() + min(_rounding(tensor), 1e-5)


def _nudge(generator: torch.Generator, state: Run, line: Line) -> None:
    """Moves what some lines wrote by a rounding. The signs of zero and of NaN are open too."""
    for tensor in (state.live[name] for name in line.writes):
        if not (_rounding(tensor) and tensor.numel()) or torch.rand((), generator=generator) < 0.3:
            continue
        plain = tensor.resolve_conj().resolve_neg()
        x = (torch.view_as_real(plain) if tensor.is_complex() else plain).double()
        sizes = _magnitudes(tensor)
        # Where terms cancel, the error is as large as that of the other elements.
        sizes = sizes + sizes.mean().clamp(min=0.1) * line.mixes
        noise = 2 * torch.rand(x.shape, generator=generator, dtype=x.dtype) - 1
        moved = x + noise * _rounding(tensor) * (sizes[..., None] if tensor.is_complex() else sizes)
        moved = moved.where((moved != 0) & ~moved.isnan(), moved.copysign(noise)).where(
            ~x.isinf(), x
        )
        # A result that repeats its elements cannot be written.
        with contextlib.suppress(RuntimeError):
            tensor.copy_(torch.complex(*moved.unbind(-1)) if tensor.is_complex() else moved)


def _difference(ours: Tensor, theirs: Tensor, is_off: Tensor) -> str:
    if ours.shape != theirs.shape:
        return f"has the sizes {list(ours.shape)}, and should have {list(theirs.shape)}"
    first = int(is_off.nonzero()[0])
    return (
        f"has {ours.flatten()[first].item()} as element {first}, and should have "
        f"{theirs.flatten()[first].item()} ({int(is_off.sum())} of {ours.numel()} differ)"
    )


def shrunk(program: Program) -> Program:
    """A program that has a fault, without the lines that the fault does not need."""
    lines = list(program)
    for place in reversed(range(len(lines))):
        shorter = lines[:place] + lines[place + 1 :]
        if not run(shorter, "cpu").error and judge(shorter).fault:
            lines = shorter
    return lines


def described(seed: int, program: Program, fault: str) -> str:
    return "\n    ".join([f"Program {seed}: {fault}", *(line.text for line in program)])
