"""Draws a call: one of an entry's samples, varied, and adapted to one of the entry's forms."""

from dataclasses import replace
from random import Random
from typing import Any

import torch
from opwright._private import OpOverload, tree_leaves, tree_map_only
from torch import Tensor

from .registry import DTYPES, Code, Pattern

Arguments = dict[str, Any]

_SIZES = [1, 2, 3, 4, 5, 8, 17]
_DTYPES = [
    DTYPES[name] for name in ["f32", "f64", "bf16", "f16", "i64", "i32", "u8", "bool", "c64"]
]
# PyTorch's inner ops trust their caller, and read out of bounds if the sizes disagree.
_INNER = ("_", "native_", "slow_conv", "thnn_conv", "batch_norm_")


def is_pointwise(op: OpOverload) -> bool:
    return torch.Tag.pointwise in op.tags


def varied(op: OpOverload, arguments: Arguments, like: Tensor, random: Random) -> Arguments:
    """With other sizes or another dtype, often those of `like`, which can then be an operand."""
    patterns = [leaf for leaf in tree_leaves(arguments) if isinstance(leaf, Pattern)]
    is_inner = op.name().removeprefix("aten::").startswith(_INNER) or "backward" in op.name()
    is_inner |= op.name().endswith(".input")  # `nn.LSTM` and its like make the checks.
    # With no elements, PyTorch skips its checks.
    is_empty = any(0 in each.sizes for each in patterns) or not like.numel()
    if not patterns or ((is_inner or is_empty) and not is_pointwise(op)):
        return arguments
    first = patterns[0]
    dtype = random.choice([first.dtype, first.dtype, like.dtype, random.choice(_DTYPES)])
    sizes = random.choice(
        [first.sizes, list(like.shape), [random.choice(_SIZES) for _ in first.sizes]]
    )
    if not is_pointwise(op) and any(each.elements is not None for each in patterns):
        sizes = first.sizes
    new_size = dict(zip(reversed(first.sizes), reversed(sizes), strict=False))

    def vary(each: Pattern) -> Pattern:
        if each.dtype == first.dtype and (each is first or each.bounds is None):
            each = replace(each, dtype=dtype)
        if sizes == first.sizes:
            return each
        others = [new_size.get(size, size) for size in each.sizes]
        views = each.views if len(sizes) == len(first.sizes) else ""
        own = sizes if each.sizes == first.sizes else others
        return replace(each, sizes=own, elements=None, views=views)

    result: Arguments = tree_map_only(Pattern, vary, arguments)
    return result


def adapted(op: OpOverload, form: OpOverload, arguments: Arguments, random: Random) -> Arguments:
    """The arguments of `form`, but for `out`. Each is found by its name, or else by its place."""
    own = [each.name for each in op._schema.arguments]
    found: Arguments = {}
    for place, parameter in enumerate(form._schema.arguments):
        name = parameter.name if parameter.name in own or place >= len(own) else own[place]
        if parameter.name == "device":
            found["device"] = Code("device")
        elif name in arguments and not (parameter.is_out and parameter.name not in own):
            found[parameter.name] = _as_kind(arguments[name], parameter, random)
    return found


def _as_kind(value: Any, parameter: Any, random: Random) -> Any:
    kind = str(parameter.type)
    if isinstance(value, Pattern) and "Tensor" not in kind:
        value = random.choice([2, -1, 3, 0.5] if value.dtype.is_floating_point else [2, 1, 3])
    if "List" in kind and not isinstance(value, list | None):
        return [value] * (parameter.N or (1 if "List[int]" in kind else 2))
    return value


def spelled(op: OpOverload, arguments: Arguments) -> str:
    parts, is_positional = [], True
    for parameter in op._schema.arguments:
        is_positional &= parameter.name in arguments and not parameter.kwarg_only
        if parameter.name in arguments:
            keyword = "" if is_positional else f"{parameter.name}="
            parts.append(f"{keyword}{arguments[parameter.name]!r}")
    return f"ops.{op}({', '.join(parts)})"
