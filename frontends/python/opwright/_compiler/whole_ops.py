"""Keeps a composite op whole in a traced graph, as its entry's `forward` and `backward` ops."""

import functools
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch

from .. import _bridge, _gradients, _kernels, _private
from .._gradients import Passes
from .._private import OpOverload, autograd, compiling
from .._storage import is_on_device
from .transfers import to_cpu, to_device


@contextmanager
def tracing() -> Iterator[set[OpOverload]]:
    """Gives the ops that this thread's tracing has kept whole."""
    _register()
    kept: set[OpOverload] = set()
    with ExitStack() as stack:
        for passes in _gradients.WITH_FORWARD:
            trace = functools.partial(_trace, passes, threading.get_ident(), kept)
            stack.enter_context(compiling.decomposing(passes.op, trace))
        yield kept


def _trace(
    passes: Passes, thread: int, kept: set[OpOverload], /, *arguments: Any, **keywords: Any
) -> Any:
    values = _gradients.in_order(passes.op, arguments, keywords)
    tensors = [each for each in values if isinstance(each, torch.Tensor)]
    if thread == threading.get_ident() and _suits(passes, values, tensors):
        kept.add(passes.op)
        return _gradients.call_saving(passes, values)
    return _private.expand(passes.op, *arguments, **keywords)


def _suits(passes: Passes, values: list[Any], tensors: list[torch.Tensor]) -> bool:
    if any(map(compiling.is_wrapper, tensors)) or _gradients.needs_expansion(tensors):
        return False
    if all(tensor.is_cpu for tensor in tensors):
        return bool(_evaluated(passes.on_cpu_if or "False", passes.op, *values))
    return all(map(is_on_device, tensors))


def _evaluated(expression: str, op: OpOverload, *arguments: Any) -> Any:
    names = {"torch": torch, "aten": torch.ops.aten}
    return eval(f"({expression})", names | autograd.by_name(op, arguments))


@functools.cache
def _register() -> None:
    """A graph needs each op's results for fake tensors, and a kernel for the CPU."""
    for passes in _gradients.WITH_FORWARD:
        expanded = functools.partial(_evaluated, passes.forward_expansion, passes.forward)
        torch.library.register_fake(passes.forward, expanded)
        torch.library.register_fake(passes.backward, functools.partial(_fake_gradients, passes.op))
        for op in passes.forward, passes.backward:
            _kernels.implement(op.name(), functools.partial(_call_from_cpu, op), "CPU")


def _fake_gradients(op: OpOverload, _gradient: torch.Tensor, *arguments: Any) -> Any:
    inputs = zip((arguments[at] for at in autograd.tensor_places(op)), arguments[-1], strict=True)
    return tuple(x.new_empty(x.shape) if is_wanted else None for x, is_wanted in inputs)


def _call_from_cpu(op: OpOverload, *arguments: Any) -> Any:
    """PyTorch may run a backward graph itself, and only the device can draw its dropout again."""
    with _bridge.hiding_use():
        return tuple(map(to_cpu, op(*(to_device(each, False) for each in arguments))))
