"""Runs an ATen graph as captured stretches, split at each op that needs a value or the host."""

import functools
import itertools
import operator
from collections import deque
from typing import Any

import torch
from torch.fx import GraphModule, Node
from torch.fx.node import map_arg

from .. import _control, _device, _private
from .._private import compiling
from .._random import drawing_from
from . import fallback
from .capture import Captured, replay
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
    def __init__(self, module: GraphModule, visible: int | None) -> None:
        placement = Placement(module, visible)
        nodes = list(placement.graph.nodes)
        self.inputs = [node for node in nodes if node.op == "placeholder"]
        self.outputs: list[Any] = list(nodes[-1].args[0])
        self.constants = placement.constants
        calls = [_with_items(node) for node in nodes if _is_call(node)]
        self.order = {node: place for place, node in enumerate([*_flat(calls), nodes[-1]])}
        self.parts: list[_Part] = []
        for is_eager, group in itertools.groupby(calls, lambda call: call[0].meta[IS_EAGER]):
            while stretch := list(itertools.islice(group, _MOST_CALLS)):
                self.parts.append(_Part(stretch, self.order, is_eager))

    def run(self, inputs: list[Any]) -> list[Any]:
        values = dict(zip(self.inputs, inputs, strict=True)) | self.constants
        inputs.clear()
        done, remaining = [], deque(self.parts)
        while remaining:
            part = remaining.popleft()
            try:
                part.run(values)
                done.append(part)
            except _Split as split:
                remaining.extendleft(reversed(part.split(split.place, self.order)))
        self.parts = done
        return [values[output] if isinstance(output, Node) else output for output in self.outputs]


def _is_call(node: Node) -> bool:
    return node.op == "call_function" and node.target is not operator.getitem


def _with_items(node: Node) -> Call:
    items = [user for user in node.users if user.target is operator.getitem]
    return [node, *_flat(list(map(_with_items, items)))]


def _flat(calls: list[Call]) -> list[Node]:
    return [node for call in calls for node in call]


class _Split(Exception):
    def __init__(self, place: int) -> None:
        self.place = place


class _Part:
    def __init__(self, calls: list[Call], order: dict[Node, int], is_eager: bool) -> None:
        nodes = dict.fromkeys(_flat(calls))
        end = max(order[node] for node in nodes)

        def outlives(node: Node) -> bool:
            return any(order[user] > end for user in node.users)

        read = dict.fromkeys(source for node in nodes for source in node.all_input_nodes)
        self.calls, self.is_eager = calls, is_eager
        self.inputs = [node for node in read if node not in nodes]
        self.outputs = list(filter(outlives, nodes))
        # A tensor that is still held when its graph runs costs memory, and prevents fusion.
        self.last_uses = [node for node in self.inputs if not outlives(node)]
        self.reads_offsets = any(map(reads_offsets, nodes))
        self.captures: dict[tuple[Any, ...], deque[Captured]] = {}

    def split(self, place: int, order: dict[Node, int]) -> list["_Part"]:
        pieces = self.calls[:place], self.calls[place : place + 1], self.calls[place + 1 :]
        return [_Part(calls, order, n == 1) for n, calls in enumerate(pieces) if calls]

    def run(self, values: Values) -> None:
        inputs = [values[node] for node in self.inputs]
        tensors = [each for each in inputs if isinstance(each, torch.Tensor)]
        if self._can_replay(tensors):
            results = self._replay(inputs, tensors)
        else:
            results = self._interpret(inputs, is_capturing=False)
        values.update(zip(self.outputs, results, strict=True))
        for node in self.last_uses:
            del values[node]

    def _can_replay(self, tensors: list[torch.Tensor]) -> bool:
        if self.is_eager or _control.forced_to_host or any(tensor.is_cpu for tensor in tensors):
            return False
        # A capture holds for any offset, so it cannot know the one that a tensor has.
        return not (self.reads_offsets and any(tensor.storage_offset() for tensor in tensors))

    def _replay(self, inputs: list[Any], tensors: list[torch.Tensor]) -> list[Any]:
        key = tuple(repr(each) for each in inputs if not isinstance(each, torch.Tensor))
        if key not in self.captures and len(self.captures) == _MOST_CAPTURES:
            del self.captures[next(iter(self.captures))]
        captures = self.captures.setdefault(key, deque(maxlen=_MOST_CAPTURES))
        while (results := replay(captures, tensors)) is None:
            captures.append(Captured(lambda given: self._record(inputs, given), tensors))
        return results

    def _record(self, inputs: list[Any], stand_ins: list[torch.Tensor]) -> list[Any]:
        remaining = iter(stand_ins)
        given = [next(remaining) if isinstance(each, torch.Tensor) else each for each in inputs]
        return self._interpret(given, is_capturing=True)

    def _interpret(self, inputs: list[Any], is_capturing: bool) -> list[Any]:
        values = dict(zip(self.inputs, inputs, strict=True))
        for place, call in enumerate(self.calls):
            try:
                for node in call:
                    values[node] = _evaluate(node, values, is_capturing)
            except Exception:
                # If the call is at fault, it raises again when it runs by itself.
                if is_capturing:
                    raise _Split(place) from None
                raise
        return [values[node] for node in self.outputs]


def _evaluate(node: Node, values: Values, is_capturing: bool) -> Any:
    function: Any = node.target
    args: Any = node.args
    # These come once for each tensor of each call, so they take a short cut.
    if function in (to_device, to_cpu, save):
        return function(values[args[0]], *args[1:])
    args, kwargs = map_arg((args, node.kwargs), values.__getitem__)
    if is_capturing or not (op := node.meta.get(FALLBACK_NAME)):
        return _call(function, args, kwargs, is_capturing)
    attempt = functools.partial(_call, function, args, kwargs, is_capturing)
    return fallback.unless_refused(op, attempt, function, args, kwargs)


def _call(function: Any, args: Any, kwargs: Any, is_capturing: bool) -> Any:
    match compiling.wrapper_name(function):
        # Its token only keeps the order of the ops, as the graph does anyway.
        case "with_effects":
            results = args[1](*args[2:], **kwargs)
            return args[0], *(results if isinstance(results, tuple) else [results])
        # With these two, activation checkpointing has a random op draw the same again.
        case "run_and_save_rng_state" | "run_with_rng_state" if is_capturing:
            raise RuntimeError("A capture has no random state.")
        case "run_and_save_rng_state":
            return _device.get_rng_state().to(_private.DEVICE), args[0](*args[1:], **kwargs)
        case "run_with_rng_state":
            with drawing_from(args[0].cpu()):
                return args[1](*args[2:], **kwargs)
    return function(*args, **kwargs)
