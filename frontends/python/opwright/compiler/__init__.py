"""The backend behind `torch.compile(model, backend="opwright")`."""

from collections.abc import Callable
from typing import Any

import torch
from torch.fx import GraphModule, Node

from .. import _private
from .._storage import moved_with_geometry
from .parts import Program
from .transfers import to_device

__all__ = ["backend"]


def backend(graph: GraphModule, example_inputs: list[Any]) -> Any:
    """Compiles one of Dynamo's graphs, and its backward pass. Its tensors may be on the CPU."""
    return _private.with_autograd(_forward, _compiled)(graph, example_inputs)


def _forward(graph: GraphModule, example_inputs: list[Any]) -> Callable[[list[Any]], Any]:
    # What is only saved for the backward pass can stay on the device.
    return _compiled(graph, example_inputs, _private.user_output_count())


def _compiled(
    graph: GraphModule, example_inputs: list[Any], visible: int | None = None
) -> Callable[[list[Any]], Any]:
    program = Program(graph)
    for_cpu = [place for place, node in enumerate(program.outputs[:visible]) if _is_on_cpu(node)]

    def run(arguments: list[Any]) -> list[Any]:
        inputs = list(map(to_device, arguments))
        arguments.clear()
        results = program.run(inputs)
        for place in for_cpu:
            # From its strides and offset, PyTorch rebuilds an output that is a view.
            results[place] = moved_with_geometry(results[place], "cpu")
        return results

    return _private.boxed(run)


def _is_on_cpu(node: object) -> bool:
    value = node.meta.get("val") if isinstance(node, Node) else None
    return isinstance(value, torch.Tensor) and value.is_cpu
