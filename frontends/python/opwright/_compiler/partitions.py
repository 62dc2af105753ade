"""Runs an ATen graph as captured partitions, with a break at each op that must run eagerly."""

import functools
import itertools
import operator
from collections import deque
from collections.abc import Iterable
from typing import Any

import torch
from torch.fx import GraphModule, Node
from torch.fx.node import map_arg

from .. import _control, _device, _private
from .._private import compiling
from .._random import drawing_from
from . import fallback
from .capture import Captured, replay, try_to_record
from .placement import FALLBACK_NAME, IS_EAGER, Placement
from .saved import save
from .traced import reads_offsets
from .transfers import to_cpu, to_device

# XLA's compile time grows much faster than the graph.
_MOST_CALLS = 3000
# Sizes that depend on the data would add captures without end.
_MOST_CAPTURES = 64

Values = dict[Node, Any]
# A node, and after it those that take its results apart.
Call = list[Node]


class Program:
    """A compiled graph. Its first run finds the breaks that the tracing did not show."""

    def __init__(self, module: GraphModule, compiles: bool, visible: int | None) -> None:
        """If it `compiles`, XLA does so for the sizes of its first run, and that waits."""
        self.compiles = compiles
        placement = Placement(module, visible)
        nodes = list(placement.graph.nodes)
        self.inputs = [node for node in nodes if node.op == "placeholder"]
        self.outputs: list[Any] = list(nodes[-1].args[0])
        self.constants = placement.constants
        calls = [_with_items(node) for node in nodes if _is_call(node)]
        self.order = {node: place for place, node in enumerate([*_flat(calls), nodes[-1]])}
        self.partitions: list[_Partition] = []
        for is_eager, group in itertools.groupby(calls, lambda call: call[0].meta[IS_EAGER]):
            while batch := list(itertools.islice(group, _MOST_CALLS)):
                self.partitions.append(_Partition(batch, self.order, is_eager))

    def run(self, inputs: list[Any]) -> list[Any]:
        values = dict(zip(self.inputs, inputs, strict=True)) | self.constants
        inputs.clear()
        done, remaining = [], deque(self.partitions)
        while remaining:
            partition = remaining.popleft()
            try:
                partition.run(values, self.compiles)
                done.append(partition)
            except _GraphBreak as found:
                remaining.extendleft(reversed(partition.split(found.place, self.order)))
        self.partitions, self.compiles = done, False
        return [values[output] if isinstance(output, Node) else output for output in self.outputs]


def _is_call(node: Node) -> bool:
    return node.op == "call_function" and node.target is not operator.getitem


def _with_items(node: Node) -> Call:
    items = [user for user in node.users if user.target is operator.getitem]
    return [node, *_flat(list(map(_with_items, items)))]


def _flat(calls: list[Call]) -> list[Node]:
    return [node for call in calls for node in call]


class _GraphBreak(Exception):
    """The call at `place` in a partition cannot be captured."""

    def __init__(self, place: int) -> None:
        self.place = place


class _Partition:
    """Consecutive calls, which are captured together or else run one by one."""

    def __init__(self, calls: list[Call], order: dict[Node, int], is_eager: bool) -> None:
        nodes = dict.fromkeys(_flat(calls))
        end = max(order[node] for node in nodes)

        def outlives(node: Node) -> bool:
            return any(order[user] > end for user in node.users)

        read = dict.fromkeys(source for node in nodes for source in node.all_input_nodes)
        self.calls, self.nodes, self.is_eager = calls, nodes, is_eager
        self.inputs = [node for node in read if node not in nodes]
        self.outputs = list(filter(outlives, nodes))
        # A tensor that is still held when its graph runs costs memory, and prevents fusion.
        self.last_uses = [node for node in self.inputs if not outlives(node)]
        self.reads_offsets = any(map(reads_offsets, nodes))
        self.captures: dict[tuple[Any, ...], deque[Captured]] = {}

    def split(self, place: int, order: dict[Node, int]) -> list["_Partition"]:
        """The calls before `place`, the one there, which is eager, and those after it."""
        pieces = self.calls[:place], self.calls[place : place + 1], self.calls[place + 1 :]
        return [_Partition(calls, order, n == 1) for n, calls in enumerate(pieces) if calls]

    def run(self, values: Values, compiles: bool) -> None:
        inputs = [values[node] for node in self.inputs]
        tensors = [each for each in inputs if isinstance(each, torch.Tensor)]
        if self._can_replay(tensors):
            results = self._replay(inputs, tensors, compiles)
        else:
            results = self._run_eagerly(inputs)
        values.update(zip(self.outputs, results, strict=True))
        for node in self.last_uses:
            del values[node]

    def _can_replay(self, tensors: list[torch.Tensor]) -> bool:
        if self.is_eager or _control.forced_to_host or any(tensor.is_cpu for tensor in tensors):
            return False
        # A capture holds for any offset, so it cannot know the one that a tensor has.
        return not (self.reads_offsets and any(tensor.storage_offset() for tensor in tensors))

    def _replay(self, inputs: list[Any], tensors: list[torch.Tensor], compiles: bool) -> list[Any]:
        key = tuple(repr(each) for each in inputs if not isinstance(each, torch.Tensor))
        if key not in self.captures and len(self.captures) == _MOST_CAPTURES:
            del self.captures[next(iter(self.captures))]
        captures = self.captures.setdefault(key, deque(maxlen=_MOST_CAPTURES))
        while (results := replay(captures, tensors)) is None:
            captures.append(Captured(lambda given: self._record(inputs, given), tensors, compiles))
        return results

    def _record(self, inputs: list[Any], stand_ins: list[torch.Tensor]) -> list[Any]:
        remaining = iter(stand_ins)
        given = [next(remaining) if isinstance(each, torch.Tensor) else each for each in inputs]
        values = dict(zip(self.inputs, given, strict=True))
        for place, call in enumerate(self.calls):
            if not try_to_record(functools.partial(_evaluate, call, values, may_fall_back=False)):
                raise _GraphBreak(place)
        return [values[node] for node in self.outputs]

    def _run_eagerly(self, inputs: list[Any]) -> list[Any]:
        values = dict(zip(self.inputs, inputs, strict=True))
        _evaluate(self.nodes, values, may_fall_back=True)
        return [values[node] for node in self.outputs]


def _evaluate(nodes: Iterable[Node], values: Values, may_fall_back: bool) -> None:
    for node in nodes:
        function: Any = node.target
        args: Any = node.args
        # These come once for each tensor of each call, so they take a short cut.
        if function in (to_device, to_cpu, save):
            values[node] = function(values[args[0]], *args[1:])
            continue
        args, kwargs = map_arg((args, node.kwargs), values.__getitem__)
        if may_fall_back and (op := node.meta.get(FALLBACK_NAME)):
            attempt = functools.partial(_call, function, args, kwargs)
            values[node] = fallback.unless_refused(op, attempt, function, args, kwargs)
        else:
            values[node] = _call(function, args, kwargs)


def _call(function: Any, args: Any, kwargs: Any) -> Any:
    match compiling.wrapper_name(function):
        # Its token only keeps the order of the ops, as the graph does anyway.
        case "with_effects":
            results = args[1](*args[2:], **kwargs)
            return args[0], *(results if isinstance(results, tuple) else [results])
        # With these two, activation checkpointing has a random op draw the same again.
        case "run_and_save_rng_state":
            return _device.get_rng_state().to(_private.DEVICE), args[0](*args[1:], **kwargs)
        case "run_with_rng_state":
            with drawing_from(args[0].cpu()):
                return args[1](*args[2:], **kwargs)
    return function(*args, **kwargs)
