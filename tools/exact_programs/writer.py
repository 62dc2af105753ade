"""Writes programs that invite unsafe rewrites: constants, inverses, reuse, extreme magnitudes."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

_DTYPES = [torch.float32] * 5 + [torch.float64] * 2 + [torch.bfloat16, torch.float16]
# A row is broadcast, and so is a number. The lengths are no multiple of a vector.
_SIZES = [(3, 37), (3, 37), (3, 37), (37,), (3, 1), ()]
_CONSTANTS = [0, 0.0, -0.0, 1, -1, 2, 0.5, 3, 7, 41, 0.1, 1e-3, 1e-8, 1e-20, 1e-40, 1e10, 2.0**100]

# Each name in braces stands for an earlier value, but `k` and `j` for numbers. The sign of the
# larger of two zeros is open, so 0 is added to each maximum.
_FORMS = [
    *(f"{{a}} {sign} {{b}}" for sign in "+-*/" * 3),
    *(f"{{a}} {sign} {{k}}" for sign in "+-*/"),
    *(f"{{k}} {sign} {{a}}" for sign in "+-*/"),
    *(f"{{a}} {sign} torch.full_like({{b}}, {{k}})" for sign in "+-*/"),
    *(f"torch.full_like({{a}}, {{k}}) {sign} {{j}}" for sign in "+-*/"),
    "sqrt({a})",
    "sqrt({a}.abs())",
    "sqrt({a}.abs()) * sqrt({a}.abs())",
    "sqrt({a} * {a})",
    "{a} / sqrt({b}.abs())",
    "-{a}",
    "{a} + torch.zeros_like({b}).abs()",
    "{a}.reciprocal()",
    "{a}.square()",
    "{a} + {a} - {b}",
    "{a} - {a}",
    "{a} / {a}",
    "{a} * {b} + {c}",
    "{c} - {a} * {b}",
    "{a} * {b} - {b} * {a}",
    "{a} * {c} + {b} * {c}",
    "{a} + {b} - {b}",
    "{a} * {b} / {b}",
    "{a} / {b} / {c}",
    "{a} / ({b} / {c})",
    "{k} - {a} + {j}",
    "{a} * {k} * {j}",
    "{a} * {k} + {b}",
    "{a} / {k} + {b}",
    "{a} * ({b} > 0)",
    "{a} * {k} - (({a} * {k}).amax() + 0)",
    "{a}.maximum({b}) + 0",
    "{a}.minimum({b}) + 0",
    "{a}.relu() + 0",
    "torch.where({a} < {b}, {a} * {c}, {b}) + {c}",
    "({a} * {b}).double().to(dtype) + {c}",
    "({a} * {b}).bfloat16().to(dtype) - {a} * {b}",
    "({a}.double() * {k}).half().to(dtype)",
    "({a}.double() / {k}).bfloat16().to(dtype)",
    "({a}.float() * {b}.float()).to(dtype) + {c}",
]


@dataclass(frozen=True)
class Program:
    seed: int
    inputs: list[Tensor]
    lines: list[str]
    """Each computes one value. They and the inputs are named `v0`, `v1` and so on."""
    outputs: list[int]

    def source(self) -> str:
        numbered = enumerate(self.lines, len(self.inputs))
        return "\n".join(f"v{number} = {line}" for number, line in numbered)

    def function(
        self, sqrt: Callable[[Tensor], Tensor] = torch.sqrt
    ) -> Callable[..., list[Tensor]]:
        arguments = ", ".join(f"v{number}" for number in range(len(self.inputs)))
        results = ", ".join(f"v{number}" for number in self.outputs)
        body = [*self.source().splitlines(), f"return [{results}]"]
        names = {"torch": torch, "sqrt": sqrt, "dtype": self.inputs[0].dtype}
        exec("\n    ".join([f"def program({arguments}):", *body]), names)
        program = names["program"]
        assert callable(program)
        return program


def write(seed: int) -> Program:
    rng = random.Random(seed)
    dtype = rng.choice(_DTYPES)
    inputs = [_input(rng, dtype, sizes) for sizes in [_SIZES[0], *rng.choices(_SIZES, k=3)]]
    lines = [_line(rng, dtype, len(inputs) + count) for count in range(rng.randint(6, 14))]
    # A value that is not an output lives only within the loops that read it.
    computed = range(len(inputs), len(inputs) + len(lines))
    return Program(
        seed, inputs, lines, [n for n in computed if n == computed[-1] or rng.random() < 0.6]
    )


def _line(rng: random.Random, dtype: torch.dtype, count: int) -> str:
    values = {name: f"v{rng.randrange(count)}" for name in "abc"}
    # `full_like` refuses a number that overflows the dtype.
    numbers = [number for number in _CONSTANTS if number < torch.finfo(dtype).max]
    return rng.choice(_FORMS).format(**values, k=rng.choice(numbers), j=rng.choice(numbers))


def _input(rng: random.Random, dtype: torch.dtype, sizes: tuple[int, ...]) -> Tensor:
    info = torch.finfo(dtype)
    least, most = math.log2(info.tiny * info.eps), math.log2(info.max) - 1e-9
    spans = [(-2.0, 2.0)] * 6 + [(least, most), (least, math.log2(info.tiny) + 4), (most - 2, most)]
    # Only some inputs have these, or every maximum would be NaN.
    special = [0.0, 1.0, info.max, *([math.inf, math.nan] if rng.random() < 0.3 else [])]

    def element() -> float:
        size = rng.choice(special) if rng.random() < 0.1 else 2 ** rng.uniform(*rng.choice(spans))
        return rng.choice([size, -size])

    return torch.tensor([element() for _ in range(math.prod(sizes))], dtype=dtype).view(sizes)
