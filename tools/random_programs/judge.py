"""Tells a fault from rounding.

A program passes if each tensor that it reads is the CPU's, within the tolerance of one op.
Rounding errors can also add up, or flip a comparison. So a program that is further off is judged
again line by line: the CPU runs each line on the values that the device had before it. Then no
line inherits an error, each must be right by itself, and what is read must be exactly equal.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import opwright
from torch import Tensor

from .program import Line, Program, Run, run
from .tolerance import distance, tolerance

_LACKS_DTYPE = re.compile(r"It takes [\w ]+, not [a-z]+\d*\.")

Written = list[dict[str, Tensor]]
"""For each line, the tensors that it computed, by name."""


@dataclass(frozen=True)
class Verdict:
    fault: str | None = None
    elements: int = 0
    """How many elements the program reads."""
    is_line_by_line: bool = False
    lacks_dtype: bool = False
    """Whether it was judged only up to a call with a dtype that the entry does not take."""


def judge(program: Program) -> Verdict:
    strides: list[dict[str, tuple[int, ...]]] = []

    def note_strides(state: Run, line: Line) -> None:
        strides.append({name: state.live[name].stride() for name in line.writes})

    expected = run(program, "cpu", note_strides)
    actual = _run_on_device(program, strides)
    if actual.error and _LACKS_DTYPE.search(str(actual.error)):
        return replace(judge(_ended_at(program, actual.lines_done)), lacks_dtype=True)
    elements = sum(tensor.numel() for _, tensor in expected.readings)
    if not (actual.error or any(_differences(actual, expected))):
        return Verdict(None, elements)
    written: Written = []
    traced = _run_on_device(program, strides, written)
    fault = next(_faults_by_line(program, actual, traced, written), None)
    return Verdict(fault, elements, is_line_by_line=True)


def _ended_at(program: Program, length: int) -> Program:
    lines = program[:length]
    return [*lines, *(Line(f"read('{name}')") for name in run(lines, "cpu").live)]


def _run_on_device(
    program: Program, strides: list[dict[str, tuple[int, ...]]], written: Written | None = None
) -> Run:
    """Fills `written`, if it is given. The copies are lazy, so they do not cut the graph."""

    def after(state: Run, line: Line) -> None:
        for name, wanted in strides[state.lines_done].items():
            _restride(state.live[name], wanted)
        if written is not None:
            written.append({name: state.live[name].clone() for name in line.writes})

    state = run(program, "opwright", after)
    state.live.clear()
    _drop_pending_errors()
    return state


def _restride(x: Tensor, strides: tuple[int, ...]) -> None:
    """A result's strides can differ between devices, but later lines rely on the CPU's."""
    axes = zip(x.shape, x.stride(), strides, strict=False)
    if x.numel() and any(size > 1 and ours != theirs for size, ours, theirs in axes):
        copy = x.new_empty_strided(x.shape, strides)
        _overwrite(copy, x)
        x.set_(copy.untyped_storage(), 0, x.shape, strides)


def _overwrite(target: Tensor, values: Tensor) -> None:
    """Like `copy_`, but `target` may be expanded."""
    once = tuple(slice(None) if stride else slice(1) for stride in target.stride())
    target[once].copy_(values[once])


def _drop_pending_errors() -> None:
    try:
        opwright.sync()
    except Exception:
        _drop_pending_errors()


def _faults_by_line(program: Program, actual: Run, traced: Run, written: Written) -> Iterator[str]:
    cpu = Run("cpu")
    for line, results in zip(program, written, strict=False):
        try:
            cpu.execute(line)
        except Exception as error:
            # Rounding has made an operand invalid. The device must find that too, if later.
            if not actual.error:
                yield f"`{line.text}` should raise: {error}"
            return
        try:
            results = {name: tensor.cpu() for name, tensor in results.items()}
        except Exception as error:
            yield f"`{line.text}` raises: {error}"
            return
        for name, ours in results.items():
            theirs = cpu.live[name]
            allowed = tolerance(theirs, line.tolerance)
            if difference := _difference(ours, theirs, allowed):
                yield f"after `{line.text}`, {name} {difference}"
        for name, ours in results.items():
            _overwrite(cpu.live[name], ours)
    yield from _differences(traced, cpu, is_exact=True)
    # Keeping the copies can change how XLA fuses a graph, but must not change its answers.
    yield from _differences(actual, traced)
    if failed := next((each for each in (traced, actual) if each.error), None):
        line = program[failed.lines_done]
        if failed is actual or not _raises(cpu, line):
            yield f"`{line.text}` raises: {failed.error}"


def _raises(state: Run, line: Line) -> bool:
    try:
        state.execute(line)
    except Exception:
        return True
    return False


def _differences(actual: Run, expected: Run, is_exact: bool = False) -> Iterator[str]:
    """Between the tensors that both have read. A run that has raised has read fewer."""
    for (name, ours), (_, theirs) in zip(actual.readings, expected.readings, strict=False):
        if difference := _difference(ours, theirs, 0 if is_exact else tolerance(theirs)):
            yield f"{name} {difference}"


def _difference(ours: Tensor, theirs: Tensor, allowed: Tensor | float) -> str | None:
    if ours.dtype != theirs.dtype:
        return f"is {ours.dtype}, and should be {theirs.dtype}"
    if ours.shape != theirs.shape:
        return f"has the sizes {list(ours.shape)}, and should have {list(theirs.shape)}"
    is_off = (distance(ours, theirs) > allowed).flatten()
    if not is_off.any():
        return None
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
