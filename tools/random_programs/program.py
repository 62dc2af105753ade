"""A program is lines of Python, which run alike on the CPU and on the device."""

import contextlib
import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import opwright
import torch
from opwright._private import tree_leaves
from torch import Tensor


@dataclass(frozen=True)
class Line:
    text: str
    op: str | None = None
    """The registry's op that it calls, if it is more than a step towards an operand."""
    writes: tuple[str, ...] = ()
    """The tensors whose elements it computes, and so may round."""
    tolerance: float = 0
    """The `tolerance` key of its op's entry."""


Program = Sequence[Line]
_compiled = functools.lru_cache(4096)(compile)


class Run:
    """The state of a program on one device."""

    def __init__(self, device: str) -> None:
        self.device = device
        self.live: dict[str, Tensor] = {}
        self.readings: list[tuple[str, Tensor]] = []
        self.lines_done = 0
        self.error: Exception | None = None

    def _names(self) -> dict[str, Any]:
        is_lazy = self.device != "cpu"
        return {
            "torch": torch,
            "ops": torch.ops,
            "nan": math.nan,
            "inf": math.inf,
            "device": self.device,
            "drawn": drawn,
            "tensors": self._tensors,
            "read": self._read,
            "sync": opwright.sync if is_lazy else lambda: None,
            "on_host": opwright.on_host if is_lazy else contextlib.nullcontext,
        }

    def value(self, expression: str) -> Any:
        return eval(_compiled(expression, "<program>", "eval"), self._names(), self.live)

    def execute(self, line: Line) -> None:
        exec(_compiled(line.text, "<program>", "exec"), self._names(), self.live)

    def _tensors(self, results: Any) -> list[Tensor]:
        """An op's results as a flat list of tensors on the device."""
        leaves = (leaf for leaf in tree_leaves(results) if leaf is not None)
        return [torch.as_tensor(leaf).to(self.device) for leaf in leaves]

    def _read(self, name: str) -> None:
        self.readings.append((name, self.live[name].to("cpu", copy=True)))


def run(program: Program, device: str, after: Callable[[Run, Line], None] | None = None) -> Run:
    """Runs to the end, or to the first error. `after` is called after each line."""
    state = Run(device)
    for line in program:
        try:
            state.execute(line)
            if after:
                after(state, line)
            state.lines_done += 1
        except Exception as error:
            state.error = error
            break
    return state


def drawn(seed: int, dtype: torch.dtype, sizes: list[int], low: float, high: float) -> Tensor:
    """Elements in `low..high`. As in a sample, integers repeat only if there are too few."""
    generator, count = torch.Generator().manual_seed(seed), math.prod(sizes)
    if dtype.is_floating_point or dtype.is_complex:
        parts = low + (high - low) * torch.rand(2, count, generator=generator, dtype=torch.float64)
        elements = torch.complex(*parts) if dtype.is_complex else parts[0]
    else:
        span = min(int(high - low), 1 << 16)
        elements = int(low) + torch.randperm(max(span, count), generator=generator)[:count] % span
    return elements.to(dtype).view(sizes)
