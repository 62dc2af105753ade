"""Finds the calls that the device cannot take, and runs them in PyTorch, under the report."""

import time
from collections.abc import Callable
from typing import Any

import torch
from opwright_core import _native
from torch.fx import GraphModule, Node

from .. import _control, _private
from .._private import compiling
from . import traced
from .transfers import to_cpu, to_device, unsupported_kind

# The key of a subgraph's `meta` under which it keeps its form for the CPU.
FOR_CPU = "for_cpu"


def reason(node: Node) -> str | None:
    """Why PyTorch has to run this call. An op that merely has no entry falls back by itself."""
    if why := _unsupported(traced.tensors(node)):
        return why
    if traced.uses_device(node):
        return None
    if _needs_cpu(node):
        return "Its code may need CPU tensors."
    if node.kwargs.get("generator") is not None:
        return "It draws from a generator of the CPU."
    inner = (each for module in traced.subgraphs(node) for each in module.graph.nodes)
    return next(filter(None, (reason(each) for each in inner if each.op == "call_function")), None)


def _unsupported(values: list[Any]) -> str | None:
    kinds = (unsupported_kind(each) for each in values if isinstance(each, torch.Tensor))
    return next((f"The device has no {kind} tensors." for kind in kinds if kind), None)


def _needs_cpu(node: Node) -> bool:
    """Whether it is another library's code, to which the device's own fallback would not lead."""
    if traced.is_aten(node) or traced.subgraphs(node):
        return False
    if compiling.wrapper_name(node.target) and (traced.has_effects(node) or not traced.ops(node)):
        return True
    # With no tensor to dispatch on, it would run once, while the graph is captured.
    has_tensors = any(map(traced.results, node.all_input_nodes))
    return calls_foreign_code(node) or (not has_tensors and bool(traced.ops(node)))


def calls_foreign_code(node: Node) -> bool:
    """Whether another library's kernel takes the call on any device, as a collective's does."""
    names = (op.name() for op in traced.ops(node))
    return not traced.is_aten(node) and any(map(_has_only_generic_kernel, names))


def _has_only_generic_kernel(op: str) -> bool:
    has_generic = _private.has_kernel(op, "CompositeExplicitAutograd")
    return has_generic and not _private.has_kernel(op, "PrivateUse1")


def name(node: Node) -> str:
    """The call's name in the report."""
    if ops := traced.ops(node):
        return str(ops[0].name())
    wrappers = filter(None, map(compiling.wrapper_name, (node.target, *node.args)))
    return f"higher_order::{[node.name, *wrappers][-1]}"


def reported(op: str, why: str, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Calls `function` as a fallback, which `strict` refuses."""
    call = _native.FallbackCall(op, why)
    start = time.perf_counter()
    with _private.profiled(f"opwright::fallback {op}"):
        results = function(*args, **kwargs)
    seconds = time.perf_counter() - start
    leaves = _private.tree_leaves((args, kwargs, results))
    moved = (
        each for each in leaves if isinstance(each, torch.Tensor) and not unsupported_kind(each)
    )
    call.count(seconds, sum(each.nbytes for each in moved))
    return results


def unless_refused(
    op: str, attempt: Callable[[], Any], function: Any, args: Any, kwargs: Any
) -> Any:
    """Attempts a call on the device. If it refuses, PyTorch gives the answer, or its own error."""
    # Tracing takes a quantized tensor for a plain one.
    why = _unsupported(_private.tree_leaves((args, kwargs)))
    if not why:
        _native.take_failure()
        try:
            return attempt()
        except (RuntimeError, IndexError) as error:
            if not _is_refusal(error) or _control.is_strict():
                raise
            why = str(error)
    args, kwargs = _private.tree_map(_for_cpu, (args, kwargs))
    results = reported(op, why, function, *args, **kwargs)
    return _private.tree_map(lambda each: to_device(each, keeps_offset=True), results)


def _is_refusal(error: Exception) -> bool:
    """Whether the device refused this call. An earlier op's failed check can surface in it too."""
    if (failure := _native.take_failure()) is not None:
        return failure == _native.Failure.Refusal
    # The bridge raises this for a kind of tensor that the device lacks.
    return isinstance(error, NotImplementedError)


def _for_cpu(value: Any) -> Any:
    if isinstance(value, GraphModule):
        return value.meta[FOR_CPU]
    return torch.device("cpu") if isinstance(value, torch.device) else to_cpu(value)
