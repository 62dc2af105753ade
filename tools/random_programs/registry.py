"""The registry's entries with their forms and samples, from the command's coverage report."""

import functools
import json
import math
import re
import subprocess
import sys
from dataclasses import dataclass, field
from typing import Any

import torch
from opwright._private import OpOverload, op_named

DTYPES = {
    "bool": torch.bool,
    "u8": torch.uint8,
    "u16": torch.uint16,
    "u32": torch.uint32,
    "u64": torch.uint64,
    "i8": torch.int8,
    "i16": torch.int16,
    "i32": torch.int32,
    "i64": torch.int64,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
    "c64": torch.complex64,
    "c128": torch.complex128,
}

_NUMBER = r"[-+]?(?:[\w+-]|\.(?=\d))+"
_LIST = r"\[(?:[^][]|\[(?:[^][]|\[[^][]*\])*\])*\]"
_TENSOR = re.compile(
    rf"\b({'|'.join(DTYPES)})(\[[\d, ]*\])(?:=({_LIST}|{_NUMBER}))?"
    rf"(?: in ({_NUMBER})\.\.(=?)({_NUMBER}))?((?:\.\w+\([^)]*\))*)"
)
_HAS_OPEN_ELEMENTS = re.compile(r"^  compare: (metadata|magnitudes)", re.MULTILINE)
_TOLERANCE = re.compile(r"^  tolerance: (\S+)", re.MULTILINE)


class Code(str):
    """An expression in a program, which is written with no quotes."""

    __repr__ = str.__str__


@dataclass(frozen=True)
class Pattern:
    """A sample's tensor."""

    dtype: torch.dtype
    sizes: list[int]
    elements: Any = None
    bounds: tuple[float, float] | None = None
    views: str = ""


@dataclass(frozen=True)
class Entry:
    op: OpOverload
    samples: list[str]
    is_view: bool
    tolerance: float
    forms: list[OpOverload] = field(default_factory=list)


@functools.cache
def entries() -> list[Entry]:
    """ATen's, but for those whose elements PyTorch leaves open.

    Other ops exist only once their library is imported, which must not change a seed's program.
    """
    main = "import opwright_core; exit(opwright_core.main())"
    command = [sys.executable, "-c", main, "coverage", "--format", "json"]
    reported = json.loads(subprocess.check_output(command))["ops"]
    ops = [op for op in reported if op["name"].startswith("aten::") and is_known(op["name"])]
    found = {
        op["name"]: _entry(op)
        for op in ops
        if "entry" in op and not _HAS_OPEN_ELEMENTS.search(op["entry"]["yaml"])
    }
    for op in ops:
        if op["derived_from"] in found:
            found[op["derived_from"]].forms.append(op_named(op["name"]))
    return list(found.values())


def is_known(name: str) -> bool:
    """The dispatcher's list would not do: it has the device's kernels for ops not yet defined."""
    try:
        op_named(name)
    except AttributeError:
        return False
    return True


def _entry(op: dict[str, Any]) -> Entry:
    declared = _TOLERANCE.search(op["entry"]["yaml"])
    tolerance = float(declared[1]) if declared else 0
    return Entry(op_named(op["name"]), op["entry"]["samples"], op["status"] == "view", tolerance)


def arguments_of(op: OpOverload, sample: str) -> dict[str, Any]:
    """A sample's arguments by name. But for its tensors, a sample is Python."""

    def pattern(match: re.Match[str]) -> str:
        dtype, sizes, elements, low, inclusive, high, views = match.groups()
        is_past = inclusive and not DTYPES[dtype].is_floating_point
        bounds = low and f"({low}, {high} + {int(bool(is_past))})"
        return f"Pattern({dtype}, {sizes}, {elements}, {bounds}, {views!r})"

    def bind(*given: Any, **named: Any) -> dict[str, Any]:
        return dict(zip((each.name for each in op._schema.arguments), given, strict=False)) | named

    words = {"nan": math.nan, "inf": math.inf, "true": True, "false": False}
    names = vars(torch) | DTYPES | words | {"device": Code("device"), "Pattern": Pattern}
    arguments: dict[str, Any] = eval(f"bind({_TENSOR.sub(pattern, sample)})", names, {"bind": bind})
    return arguments
