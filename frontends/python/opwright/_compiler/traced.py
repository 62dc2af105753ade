"""What a graph's nodes gave when they were traced, and what follows from that."""

import functools
import operator
from collections.abc import Iterator

import torch
from opwright_core import _native
from torch.fx import GraphModule, Node
from torch.multiprocessing.reductions import StorageWeakRef

from .. import _private
from .._private import autograd, compiling


def results(node: object) -> list[torch.Tensor]:
    """The fake tensors that a node gave."""
    value = node.meta.get("val") if isinstance(node, Node) else None
    return [leaf for leaf in _private.tree_leaves(value) if isinstance(leaf, torch.Tensor)]


def tensors(node: Node) -> list[torch.Tensor]:
    """The fake tensors that a node took and gave."""
    return [tensor for each in (*node.all_input_nodes, node) for tensor in results(each)]


def gives_cpu_tensors(node: object) -> bool:
    return {tensor.device.type for tensor in results(node)} == {"cpu"}


def uses_device(node: Node) -> bool:
    """Whether the program itself has put one of the node's tensors on the device."""
    return any(tensor.device.type == _private.DEVICE for tensor in tensors(node))


def ops(node: Node) -> list[_private.OpOverload]:
    """The node's op, or the one that a higher-order op wraps."""
    return [each for each in (node.target, *node.args) if isinstance(each, _private.OpOverload)]


def is_aten(node: Node) -> bool:
    """Whether the node's op is one of PyTorch's own."""
    return any(op.namespace in ("aten", "prim", "prims") for op in ops(node))


def has_effects(node: Node) -> bool:
    return compiling.wrapper_name(node.target) == "with_effects"


def attribute(node: Node) -> object:
    return operator.attrgetter(str(node.target))(node.graph.owning_module)


def subgraphs(node: Node) -> list[GraphModule]:
    """The branches or bodies that a higher-order op takes."""
    given = (attribute(each) for each in node.all_input_nodes if each.op == "get_attr")
    return [each for each in given if isinstance(each, GraphModule)]


def all_nodes(module: GraphModule) -> Iterator[Node]:
    """Those of its subgraphs too."""
    for inner in module.modules():
        if isinstance(inner, GraphModule):
            yield from inner.graph.nodes


def viewed(node: Node) -> Node | None:
    """The node of which this one is a view, if it is one."""
    base = node.args[0] if node.op == "call_function" and node.args else None
    if not isinstance(base, Node):
        return None
    if node.target is operator.getitem:
        return base if viewed(base) else None
    if not isinstance(node.target, _private.OpOverload) or compiling.writes(node.target):
        return None
    # The schemas of `_unsafe_view` and its like do not say that they alias.
    return base if node.target.is_view or _storages(node) & _storages(base) else None


def root(node: Node) -> Node:
    """The node that owns the memory of this one. An op in place gives its first argument."""
    base = node.args[0] if compiling.writes(node.target) else viewed(node)
    return root(base) if isinstance(base, Node) else node


def _storages(node: Node) -> set[StorageWeakRef]:
    dense = (each for each in results(node) if each.layout == torch.strided)
    return {StorageWeakRef(each.untyped_storage()) for each in dense}


def reads_offsets(node: Node) -> bool:
    """Whether the node's op depends on where a tensor lies in its storage."""
    return isinstance(node.target, _private.OpOverload) and _reads_offset(node.target)


@functools.cache
def _reads_offset(op: _private.OpOverload) -> bool:
    return _native.reads_offset(compiling.schema_of(op))


def passes_random_state(node: Node) -> bool:
    return compiling.wrapper_name(node.target) in ("run_and_save_rng_state", "run_with_rng_state")


def is_random(node: Node) -> bool:
    is_redrawn = compiling.wrapper_name(node.target) == "run_with_rng_state"
    return not is_redrawn and any(_draws(op, node) for op in ops(node))


def _draws(op: _private.OpOverload, node: Node) -> bool:
    """PyTorch tags attention as random even without dropout, and `rrelu` even in evaluation."""
    if torch.Tag.nondeterministic_seeded not in op.tags:
        return False
    if (switch := _native.random_if(op.name())) is None:
        return True
    args = node.args if op is node.target else node.args[node.args.index(op) + 1 :]
    return bool((autograd.by_name(op, args) | dict(node.kwargs))[switch] != 0)
