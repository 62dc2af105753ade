"""The backend behind `torch.compile(model, backend="opwright")`."""

import functools
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any

from opwright_core import _native
from torch.fx import GraphModule

from .. import _bridge, _kernels
from .._private import autograd, compiling
from .._random import drawing_from, state_from_cpu
from .._storage import is_on_device
from . import fallback, traced, whole_ops
from .partitions import Program


def backend(graph: GraphModule, example_inputs: list[Any], **inductor_options: Any) -> Any:
    """Compiles one of Dynamo's graphs, and its backward pass. Its tensors may be on the CPU."""
    _kernels.claim_custom_ops()
    # Dynamo traces a function again when its sizes change, and new sizes must not wait for XLA.
    compiles = compiling.is_first_trace()
    passes = (functools.partial(each, compiles) for each in (_forward, _compiled))
    with whole_ops.tracing() as kept:
        compiled = compiling.with_autograd(*passes)(graph, example_inputs)
    if not kept:
        return compiled
    is_for_cpu = not any(map(is_on_device, example_inputs))

    # The traced graphs have ops that PyTorch cannot run or differentiate, and Dynamo's has none.
    def run(*arguments: Any) -> Any:
        if _native.is_forked():
            return graph(*arguments)
        if why := _needs_each_op(arguments, [], is_for_cpu):
            return _in_pytorch(why, is_for_cpu, graph, arguments)
        return compiled(*arguments)

    return run


def _forward(
    compiles: bool, graph: GraphModule, example_inputs: list[Any]
) -> Callable[[list[Any]], Any]:
    # What is only saved for the backward pass can stay on the device.
    return _compiled(compiles, graph, example_inputs, compiling.user_output_count())


def _compiled(
    compiles: bool, graph: GraphModule, example_inputs: list[Any], visible: int | None = None
) -> Callable[[list[Any]], Any]:
    nodes = list(traced.all_nodes(graph))
    # For CPU tensors, checkpointing saves only the CPU's generator, so the seed must come from it.
    follows_cpu = any(traced.is_random(node) and traced.gives_cpu_tensors(node) for node in nodes)
    is_for_cpu = not any(map(traced.uses_device, nodes))
    # Under a dispatch mode the graph runs in PyTorch, unless its passes share an RNG state.
    shows_ops = is_for_cpu and not any(map(traced.passes_random_state, nodes))
    inputs = graph.graph.find_nodes(op="placeholder")
    gradients = [place for place, node in enumerate(inputs) if compiling.is_gradient(node)]
    # It is made at the first run. While PyTorch is still compiling, its constants would be fake.
    program = functools.cache(functools.partial(Program, graph, compiles))

    def run(arguments: list[Any]) -> Any:
        # A forked process, such as a worker of a `DataLoader`, has no XLA, and fakes need none.
        if _native.is_forked() or compiling.is_in_fake_mode():
            return graph(*arguments)
        if why := _needs_each_op(arguments, gradients, shows_ops):
            return _in_pytorch(why, is_for_cpu, graph, arguments)
        shows_all = visible is None or compiling.are_saved_tensors_read()
        with (
            _bridge.hiding_use() if is_for_cpu else nullcontext(),
            drawing_from(state_from_cpu()) if follows_cpu else nullcontext(),
        ):
            return program(None if shows_all else visible).run(arguments)

    return compiling.boxed(run)


def _in_pytorch(why: str, is_for_cpu: bool, graph: GraphModule, arguments: Sequence[Any]) -> Any:
    if is_for_cpu:
        return fallback.reported("torch.compile", why, graph, *arguments)
    return graph(*arguments)


def _needs_each_op(arguments: Sequence[Any], gradients: list[int], shows_ops: bool) -> str | None:
    """Why PyTorch must see the ops of this call one by one, if it must."""
    if any(compiling.is_batched(arguments[place]) for place in gradients):
        return "A recorded graph takes no batched gradients."
    if autograd.have_tangents(arguments):
        return "A recorded graph has no forward mode."
    if shows_ops and compiling.is_in_users_mode():
        return "A dispatch mode must see the ops on the CPU."
    return None
