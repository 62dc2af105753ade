"""The backend behind `torch.compile(model, backend="opwright")`."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import torch
from torch.fx import GraphModule, Node
from torch.multiprocessing.reductions import StorageWeakRef

from .. import _private
from .._private import compiling
from .._random import drawing_from, state_from_cpu
from .._storage import moved_with_geometry
from .parts import Program, reads_offsets
from .transfers import to_device


def backend(graph: GraphModule, example_inputs: list[Any], **inductor_options: Any) -> Any:
    """Compiles one of Dynamo's graphs, and its backward pass. Its tensors may be on the CPU."""
    return compiling.with_autograd(_forward, _compiled)(graph, example_inputs)


def _forward(graph: GraphModule, example_inputs: list[Any]) -> Callable[[list[Any]], Any]:
    # What is only saved for the backward pass can stay on the device.
    return _compiled(graph, example_inputs, compiling.user_output_count())


def _compiled(
    graph: GraphModule, example_inputs: list[Any], visible: int | None = None
) -> Callable[[list[Any]], Any]:
    program, nodes = Program(graph), graph.graph.nodes
    for_cpu = [place for place, node in enumerate(program.outputs[:visible]) if _is_on_cpu(node)]
    # PyTorch rebuilds an output that is a view of an input from its strides and its offset.
    viewed = _storages([program.outputs[place] for place in for_cpu]) & _storages(program.inputs)
    keeps_offsets = bool(viewed) or any(map(reads_offsets, nodes))
    # Whoever saves the random state for tensors on the CPU, as checkpointing does, saves the CPU's.
    follows_cpu = any(_is_random(node) and _is_on_cpu(node) for node in nodes)

    def run(arguments: list[Any]) -> list[Any]:
        inputs = [to_device(argument, keeps_offsets) for argument in arguments]
        arguments.clear()
        with drawing_from(state_from_cpu()) if follows_cpu else nullcontext():
            results = program.run(inputs)
        for place in for_cpu:
            # The token of an op with effects is traced as a tensor, but runs as `None`.
            if results[place] is not None:
                results[place] = moved_with_geometry(results[place], "cpu")
        return results

    return compiling.boxed(run)


def _traced(node: object) -> list[torch.Tensor]:
    """The fake tensors that a node gave when it was traced."""
    value = node.meta.get("val") if isinstance(node, Node) else None
    return [leaf for leaf in _private.tree_leaves(value) if isinstance(leaf, torch.Tensor)]


def _is_on_cpu(node: object) -> bool:
    tensors = _traced(node)
    return bool(tensors) and all(tensor.is_cpu for tensor in tensors)


def _storages(nodes: list[Node]) -> set[StorageWeakRef]:
    return {StorageWeakRef(each.untyped_storage()) for node in nodes for each in _traced(node)}


def _is_random(node: Node) -> bool:
    ops = [each for each in (node.target, *node.args) if isinstance(each, _private.OpOverload)]
    is_redrawn = compiling.wrapper_name(node.target) == "run_with_rng_state"
    return not is_redrawn and any(torch.Tag.nondeterministic_seeded in op.tags for op in ops)
