"""Runs the `expansion` of an entry: a Python expression of other ops, which autograd sees."""

import functools
from collections.abc import Container
from types import CodeType
from typing import Any

import torch
from opwright_core import _native

from . import _kernels, _private
from ._private import OpOverload, autograd


def register(known: Container[object]) -> None:
    for name, expression in (each for each in _native.expansions() if each not in known):
        parts = _private.op_named(name), compiled(name, expression)
        if _private.has_kernel(name, "CompositeImplicitAutograd"):
            for key in ("AutogradPrivateUse1", "PrivateUse1"):
                _kernels.implement(name, functools.partial(expand, *parts), key)
        else:
            _kernels.implement(name, functools.partial(_call_fused, *parts), "AutogradPrivateUse1")


def compiled(name: str, expression: str) -> CodeType:
    return compile(f"({expression})", f"<expansion of {name}>", "eval")


@_private.untraced
def expand(op: OpOverload, expansion: CodeType, /, *arguments: Any, **keywords: Any) -> Any:
    names = {
        "torch": torch,
        "aten": torch.ops.aten,
        "expand": functools.partial(_private.expand, op),
    }
    return eval(expansion, names | autograd.by_name(op, arguments) | keywords)


@_private.untraced
def _call_fused(op: OpOverload, expansion: CodeType, /, *arguments: Any, **keywords: Any) -> Any:
    """PyTorch has the gradient of such an op, but no forward mode and no rule for batches."""
    if autograd.is_transformed((*arguments, *keywords.values())):
        return expand(op, expansion, *arguments, **keywords)
    return autograd.call_with_own_gradient(op, *arguments, **keywords)
