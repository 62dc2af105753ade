"""Rewrites an ATen graph so that it computes on the device, and takes and gives what it did.

A node can have two forms: one on the device, and one where it was traced, which is usually the CPU.
The traced form of a view is that view of its base's traced form. So only whole storages are
fetched, each once, and PyTorch itself makes the outputs alias each other and the inputs.
"""

import copy
import functools
import operator
from collections.abc import Callable
from typing import Any

import torch
from opwright_core import _native
from torch.fx import Graph, GraphModule, Node
from torch.fx.node import map_arg

from .. import _private
from .._private import compiling
from . import fallback, traced
from .saved import save
from .transfers import persistent_copy, to_cpu, to_device, unsupported_kind

# The keys of a new node's `meta`: that it is never captured, and, if it was traced for the CPU and
# so may still run there, its name in the report.
IS_EAGER, FALLBACK_NAME = "is_eager", "fallback_name"


class Placement:
    def __init__(self, module: GraphModule, visible: int | None) -> None:
        """The outputs after the first `visible` are only saved for the backward pass."""
        self.graph = Graph()
        self.constants: dict[Node, Any] = {}
        self._on_device: dict[Node, Node] = {}
        self._as_traced: dict[Node, Node] = {}
        self._in_pytorch: set[Node] = set()
        self._optional: list[Node] = []
        self._returned_views: dict[Node, list[Node]] = {}
        self._has_unread_work = False
        self._keeps_offsets = any(map(traced.reads_offsets, traced.all_nodes(module)))
        *nodes, output = module.graph.nodes
        for node in sorted(nodes, key=lambda node: node.op != "placeholder"):
            self._place(node)
            if output in node.users:
                self._returned_views.setdefault(traced.root(node), []).append(node)
        self._finish(list(output.args[0]), visible)

    def _place(self, node: Node) -> None:
        if node.op == "placeholder":
            self._add_input(node, self.graph.placeholder(node.name))
        elif node.op == "get_attr":
            self._place_constant(node)
        elif node.target is operator.getitem:
            self._place_item(node)
        elif _writes_to_input(node) and traced.gives_cpu_tensors(node.args[0]):
            self._place_write(node)
        elif why := fallback.reason(node):
            # A sparse tensor that is on the device stays there, although no capture can hold it.
            is_fallback = _computes(node) and not traced.uses_device(node)
            self._place_in_pytorch(node, why if is_fallback else None)
        elif not traced.uses_device(node) and _only_reads(node):
            self._place_in_pytorch(node, None)
        else:
            self._place_on_device(node)

    def _place_constant(self, node: Node) -> None:
        value = traced.attribute(node)
        for forms, form in (self._as_traced, value), (self._on_device, _for_device(value)):
            forms[node] = self.graph.create_node("get_attr", node.name)
            self.constants[forms[node]] = form

    def _place_item(self, node: Node) -> None:
        if node.args[0] in self._in_pytorch:
            self._place_in_pytorch(node, None)
        else:
            self._place_on_device(node)

    def _place_write(self, node: Node) -> None:
        # After a `set_`, a view that was taken before it could no longer be taken.
        for view in self._returned_views.pop(traced.root(node), []):
            self._traced_form(view)
        self._place_in_pytorch(node, None)

    def _place_in_pytorch(self, node: Node, why: str | None) -> None:
        function: Any = node.target
        if why:
            function = functools.partial(fallback.reported, fallback.name(node), why, function)
        self._in_pytorch.add(node)
        self._add_input(node, self._call_as_traced(node, function))

    def _place_on_device(self, node: Node) -> None:
        new = self._on_device[node] = self.graph.node_copy(node, self._on_device.__getitem__)
        _make_tensors_on_device(new)
        new.meta = {IS_EAGER: _is_eager(node)}
        if traced.viewed(node):
            self._optional.append(new)
        is_op = node.target is not operator.getitem and traced.tensors(node)
        if is_op and not traced.uses_device(node):
            new.meta[FALLBACK_NAME] = None if traced.has_effects(node) else fallback.name(node)
            self._has_unread_work |= not traced.viewed(node)

    def _add_input(self, node: Node, new: Node) -> None:
        """Notes a value from outside the device. It moves at once, so as not to split a capture."""
        self._as_traced[node] = self._on_device[node] = new
        value = node.meta.get("val")
        if isinstance(value, torch.Tensor) and value.is_cpu and not unsupported_kind(value):
            self._on_device[node] = self._call(to_device, new, self._keeps_offsets)
            self._optional.append(self._on_device[node])
            if node.op == "placeholder":
                # It may be a `Saved`.
                self._as_traced[node] = self._call(to_cpu, new)
                self._optional.append(self._as_traced[node])

    def _traced_form(self, node: Node) -> Node:
        if node not in self._as_traced:
            if not traced.gives_cpu_tensors(node):
                return self._on_device[node]
            if traced.viewed(node):
                self._as_traced[node] = self._call_as_traced(node, node.target)
            else:
                self._as_traced[node] = self._call(to_cpu, self._on_device[node])
                self._has_unread_work &= _is_token(node)
        return self._as_traced[node]

    def _saved_form(self, node: Node, shown: set[Node]) -> Node:
        """What shares memory with a CPU tensor is saved as that, so autograd sees writes to it."""
        root = traced.root(node)
        is_own = root.op == "call_function" and root not in self._in_pytorch and root not in shown
        if is_own and traced.gives_cpu_tensors(node):
            return self._call(save, self._on_device[node])
        return self._traced_form(node)

    def _call_as_traced(self, node: Node, function: Any) -> Node:
        args: Any
        args, kwargs = map_arg((node.args, node.kwargs), self._traced_form)
        return self._call(function, *args, **kwargs)

    def _call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Node:
        new = self.graph.create_node("call_function", function, args, kwargs, name="eager")
        new.meta[IS_EAGER] = True
        return new

    def _finish(self, outputs: list[Any], visible: int | None) -> None:
        seen = map_arg(outputs[:visible], self._traced_form)
        shown = {traced.root(each) for each in outputs[:visible] if isinstance(each, Node)}
        saved = map_arg(outputs[len(seen) :], lambda node: self._saved_form(node, shown))
        # A check of CPU tensors fails in this call, even if no result depends on it.
        if self._has_unread_work:
            self._call(_native.flush)
        self.graph.output([*seen, *saved])
        for node in reversed(self._optional):
            if not node.users:
                self.graph.erase_node(node)


def _computes(node: Node) -> bool:
    """Whether it is more than a view, or a question about sizes."""
    return not traced.viewed(node) and bool(traced.results(node) or not traced.is_aten(node))


def _is_token(node: Node) -> bool:
    source = node.args[0] if node.target is operator.getitem else None
    return isinstance(source, Node) and traced.has_effects(source) and not node.args[1]


def _only_reads(node: Node) -> bool:
    """Whether it is a check or a print of ATen's. A check then raises PyTorch's own exception."""
    return traced.has_effects(node) and traced.is_aten(node)


def _writes_to_input(node: Node) -> bool:
    return compiling.writes(node.target) and traced.root(node).op == "placeholder"


def _is_eager(node: Node) -> bool:
    """A capture writes to no argument, has no random state, and no effects but ATen's checks."""
    has_other_effects = traced.has_effects(node) and not traced.is_aten(node)
    # Such code may do more than call ops, as when it waits for another rank.
    has_other_effects |= fallback.calls_foreign_code(node)
    return _writes_to_input(node) or traced.passes_random_state(node) or has_other_effects


def _make_tensors_on_device(node: Node) -> None:
    if "device" in node.kwargs:
        node.update_kwarg("device", torch.device(_private.DEVICE))


def _for_device(constant: Any) -> Any:
    """A literal or a subgraph, as the device's calls take it."""
    if isinstance(constant, torch.Tensor):
        moves = constant.is_cpu and not unsupported_kind(constant)
        return persistent_copy(constant) if moves else constant
    if not isinstance(constant, GraphModule):
        return constant
    attributes = constant.graph.find_nodes(op="get_attr")
    moved = {node.target: _for_device(traced.attribute(node)) for node in attributes}
    graph = copy.deepcopy(constant.graph)
    for node in graph.nodes:
        _make_tensors_on_device(node)
    subgraph = GraphModule(moved, graph)
    subgraph.meta[fallback.FOR_CPU] = constant
    return subgraph
