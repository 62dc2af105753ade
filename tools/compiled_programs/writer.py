"""Writes a program: CPU inputs, and a function of them with views, writes and graph breaks."""

import random
import warnings
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

# `a` and `b` are tensors of the program, `d` and `e` axes of `a`, and `i` an index along `d`.
VIEWS = [
    "{a}.transpose({d}, {e})",
    "{a}.select({d}, {i})",
    "{a}.narrow({d}, {i}, 1)",
    "{a}[1:]",
    "{a}[..., ::2]",
    "{a}.unsqueeze({d})",
    "{a}.squeeze()",
    "{a}.view(-1)",
    "{a}.reshape(-1)",
    "{a}.contiguous()",
    "{a}.diagonal()",
    "{a}.expand(2, *{a}.shape)",
    "{a}.unfold({d}, 2, 1)",
    "{a}.chunk(2, {d})[-1]",
    "{a}.unbind({d})[{i}]",
    "{a}.as_strided((2, 2), (1, 2))",
    "{a}.detach()",
    "{a}",
]
# None of these rounds much, or has a gradient that jumps.
VALUES = [
    "{a} + {b}",
    "{a} * {b}",
    "{a} * 0.5 - 1",
    "{a}.sin()",
    "{a}.tanh()",
    "{a}.clone()",
    "{a}.sum({d})",
    "{a}.cumsum({d})",
    "{a}.softmax({d})",
    "{a}.flip({d})",
    "{a} @ {b}.mT",
    "{a}.double().sin().float()",
    "{a}.new_ones(2, 3)",
    "torch.zeros_like({a})",
    "torch.cat([{a}, {b}], {d})",
    "{a}[torch.tensor([0, 0])]",
    "{a} + torch.tensor(2.0)",
    "torch.nn.functional.layer_norm({a}, {a}.shape[-1:], eps=1.0)",
    "torch.linalg.cholesky(torch.eye(2) * (2 + {a}.mean().sin()))",
]
WRITES = [
    "{a}.add_(1)",
    "{a}.mul_({b}.sin())",
    "{a}.copy_({b} * 2)",
    "{a}.zero_()",
    "{a}.tanh_()",
    "{a}.select({d}, {i}).fill_(3)",
    "{a}[torch.tensor([0])] = 2.0",
    "{a}.data.mul_(0.5)",
    "with torch.no_grad(): {a}.sub_(0.25)",
]
BREAKS = [
    "torch._dynamo.graph_break()",
    "if {a}.sum() < 1e9: {b} = {b}",
]
_MATRIX = "torch.randn(3, 4)"
_INPUTS = [
    _MATRIX,
    f"{_MATRIX}.requires_grad_()",
    f"{_MATRIX}.requires_grad_() * 2",
    f"torch.nn.Parameter({_MATRIX})",
    f"torch.nn.Parameter({_MATRIX}, requires_grad=False)",
    "torch.randn(4, 3).t()",
    "torch.randn(5, 6)[2:, 1:5]",
    "torch.randn(4).expand(3, 4)",
    "torch.randn(2, 3, 4)[1]",
]
_ALIASES = ["x0[1]", "x0[1:]", "x0.t()", "x0"]


@dataclass(frozen=True)
class Program:
    inputs: list[str]
    """An expression for each of `x0`, `x1` and so on."""
    lines: list[str]
    results: list[str]
    is_dynamic: bool

    def arguments(self) -> dict[str, Tensor]:
        names: dict[str, Tensor] = {}
        for number, text in enumerate(self.inputs):
            names[f"x{number}"] = eval(text, {"torch": torch}, names)
        return names

    def source(self) -> str:
        names = ", ".join(f"x{number}" for number in range(len(self.inputs)))
        body = [*self.lines, f"return [{', '.join(self.results)}]"]
        return "\n    ".join([f"def function({names}):", *body])

    def function(self) -> Any:
        names: dict[str, Any] = {"torch": torch, "__name__": __name__}
        exec(self.source(), names)
        return names["function"]

    def __str__(self) -> str:
        inputs = (f"x{number} = {text}" for number, text in enumerate(self.inputs))
        return "\n".join([*inputs, f"# dynamic={self.is_dynamic}", self.source()])


def write(seed: int) -> Program:
    """Each line is tried in eager PyTorch, and kept only if that takes it."""
    dice = random.Random(seed)
    inputs = dice.choices(_INPUTS, k=dice.randint(1, 3))
    if dice.random() < 0.3:
        inputs.append(dice.choice(_ALIASES))
    program = Program(inputs, [], [], is_dynamic=dice.random() < 0.15)
    live, length = program.arguments(), dice.randint(4, 12)
    while len(program.lines) < length:
        line = _line(dice, live)
        if (after := _tried(program, line)) is not None:
            program.lines.append(line)
            live = after
    program.results.extend(dice.choices(list(live)[-8:], k=dice.randint(2, 8)))
    return program


def _line(dice: random.Random, live: dict[str, Tensor]) -> str:
    # Later tensors are likelier, so that views pile up on intermediates.
    a, b = dice.choices(list(live), [2**number for number in range(len(live))], k=2)
    sizes = live[a].shape or (1,)
    d, e = dice.choices(range(len(sizes)), k=2)
    (kind,) = dice.choices([VIEWS, VALUES, WRITES, BREAKS], [5, 3, 3, 1])
    text = dice.choice(kind).format(a=a, b=b, d=d, e=e, i=dice.randrange(sizes[d] or 1))
    return f"x{len(live)} = {text}" if kind in (VIEWS, VALUES) else text


def _tried(program: Program, line: str) -> dict[str, Tensor] | None:
    """The tensors after one more line. A failed write can leave traces, so it starts afresh."""
    live = program.arguments()
    try:
        with warnings.catch_warnings(action="ignore"):
            exec("\n".join([*program.lines, line]), {"torch": torch}, live)
    except (RuntimeError, IndexError):
        return None
    return live
