"""Runs the `expansion` of an entry: a Python expression of other ops, which autograd sees."""

import functools
from types import CodeType
from typing import Any

import torch
from opwright_core import _native

from . import _kernels, _private
from ._private import OpOverload, autograd


def register() -> None:
    for name, expression in _native.expansions():
        parts = (
            _private.op_named(name),
            compile(f"({expression})", f"<expansion of {name}>", "eval"),
        )
        if _private.has_kernel(name, "CompositeImplicitAutograd"):
            for key in ("AutogradPrivateUse1", "PrivateUse1"):
                _kernels.implement(name, functools.partial(_expand, *parts), key)
        else:
            _kernels.implement(name, functools.partial(_call_fused, *parts), "AutogradPrivateUse1")


@_private.untraced
def _expand(op: OpOverload, expansion: CodeType, /, *arguments: Any, **keywords: Any) -> Any:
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
        return _expand(op, expansion, *arguments, **keywords)
    return autograd.call_with_own_gradient(op, *arguments, **keywords)
