"""The fake kernel of an outside op, which asks the entry's rule.

A rule takes numbers, and tracing has symbols, so the rule is tried at several values of each.
A symbol stays if the results' sizes are linear in it. Any other is fixed, under a guard.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import torch
from opwright_core import _native

from .._gradients import in_order
from .._private import library, tree_leaves, tree_map
from .entry import Entry

# A number for each symbol, by its text.
Point = dict[str, int]
Predicted = tuple[str, list[int | None], list[int]]

_FORMATS = [
    torch.contiguous_format,
    torch.preserve_format,
    torch.channels_last,
    torch.channels_last_3d,
]
# The values that are tried, and the fewest of them that a rule must accept.
_TRIALS, _ENOUGH = (2, 3, 8, 48, 101, 1009, 65536, 1_000_003), 3


def results(entry: Entry, /, *arguments: Any, **keywords: Any) -> Any:
    values = in_order(entry.op, arguments, keywords)
    rule = _Rule(entry, values)
    returns = rule.at(rule.example)
    # A graph would lose a write that the schema does not state.
    if returns is None or not set(entry.writes) <= set(library.written_places(entry.op)):
        raise library.needs_values(entry.op)
    sizes, device = iter(rule.sizes()), _device_of(values)

    def made(tensor: Predicted | None) -> torch.Tensor | None:
        return tensor and _empty(tensor, [next(sizes) for _ in tensor[1]], device)

    return library.as_returned(entry.op, values, [list(map(made, each)) for each in returns])


def _device_of(values: list[Any]) -> torch.device:
    leaves = tree_leaves(values)
    named = [each for each in leaves if isinstance(each, torch.device)]
    used = [each.device for each in leaves if isinstance(each, torch.Tensor)]
    return (*named, *(each for each in used if each.type != "cpu"), torch.device("cpu"))[0]


def _empty(tensor: Predicted, sizes: list[Any], device: torch.device) -> torch.Tensor:
    sizes = [torch.library.get_ctx().new_dynamic_size() if n is None else n for n in sizes]
    order, dtype = _order(tensor[2]), getattr(torch, tensor[0])
    return torch.empty_permuted(sizes, order, dtype=dtype, device=device)


def _order(strides: Sequence[int]) -> list[int]:
    """The axes, from the outermost in memory."""
    return sorted(range(len(strides)), key=lambda axis: -strides[axis])


class _Rule:
    """The rule of one call, as a function of that call's symbols."""

    def __init__(self, entry: Entry, values: list[Any]) -> None:
        self._name, self._values = entry.name, values
        leaves = tree_leaves(values)
        numbers = [n for x in leaves for n in (x.shape if isinstance(x, torch.Tensor) else [x])]
        self._symbols = {library.text_of(n): n for n in numbers if isinstance(n, torch.SymInt)}
        self.example = {text: library.example_of(n) for text, n in self._symbols.items()}

    def at(self, point: Point) -> list[list[Predicted | None]] | None:
        return _native.predict(self._name, tree_map(lambda x: self._plain(x, point), self._values))

    def _plain(self, value: Any, point: Point) -> Any:
        if isinstance(value, torch.Tensor):
            sizes = [self._plain(n, point) for n in value.shape]
            strides = [library.example_of(n) for n in value.stride()]
            if point != self.example:
                strides = _dense_strides(sizes, _order(strides))
            return self._plain(value.dtype, point), sizes, strides
        if isinstance(value, torch.SymInt):
            return point[library.text_of(value)]
        if isinstance(value, torch.SymFloat | torch.SymBool):
            return float(value) if isinstance(value, torch.SymFloat) else bool(value)
        if isinstance(value, torch.dtype):
            return str(value).removeprefix("torch.")
        return _FORMATS.index(value) if isinstance(value, torch.memory_format) else value

    def _sizes_at(self, changes: Point) -> tuple[object, list[Any]] | None:
        """The results' dtypes and ranks, and all their sizes. `None` if the rule refuses."""
        try:
            returns = self.at(self.example | changes)
        except (RuntimeError, IndexError, ValueError):
            return None
        tensors = [tensor for each in returns or () for tensor in each]
        kinds = [(each[0], [n is None for n in each[1]]) if each else None for each in tensors]
        return kinds, [n for each in tensors if each for n in each[1]]

    def _slopes(self, group: Sequence[str]) -> list[int] | None:
        """How each size follows these symbols, which are equal, if it does so linearly."""
        start, base = self.example[group[0]], self._sizes_at({})
        trials = {*_TRIALS, start + 1, 2 * start, 3 * start, 64 * start} - {start}
        found = {n - start: self._sizes_at(dict.fromkeys(group, n)) for n in trials}
        accepted = {step: each for step, each in found.items() if each}
        if not base or len(accepted) < _ENOUGH or any(x[0] != base[0] for x in accepted.values()):
            return None
        moves = {
            step: [(new or 0) - (old or 0) for new, old in zip(sizes, base[1], strict=True)]
            for step, (_, sizes) in accepted.items()
        }
        slopes = [move // max(moves) for move in moves[max(moves)]]
        is_linear = all(move == [slope * step for slope in slopes] for step, move in moves.items())
        return slopes if is_linear else None

    def _free_groups(self) -> dict[tuple[str, ...], list[int]]:
        """The symbols that can stay, alone or with those that they must equal, and their slopes."""
        alone: dict[tuple[str, ...], list[int] | None]
        alone = {(text,): self._slopes([text]) for text in self._symbols}
        bound = sorted((self.example[text], text) for (text,), x in alone.items() if x is None)
        equal = [tuple(text for _, text in each) for _, each in groupby(bound, lambda x: x[0])]
        together = {group: self._slopes(group) for group in equal if len(group) > 1}
        free = {group: x for group, x in (alone | together).items() if x is not None}
        # A product of two symbols is linear in each, but not in both.
        doubled = {text: 2 * self.example[text] for group in free for text in group}
        found = self._sizes_at(doubled)
        if found and found[1] == self._linear(free, doubled):
            return free
        return {group: slopes for group, slopes in free.items() if not any(slopes)}

    def _linear(self, free: dict[tuple[str, ...], list[int]], point: dict[str, Any]) -> list[Any]:
        _, sizes = self._sizes_at({}) or (None, [])
        for (text, *_), slopes in free.items():
            step = point[text] - self.example[text]
            sizes = [n + k * step if k else n for n, k in zip(sizes, slopes, strict=True)]
        return sizes

    def sizes(self) -> list[Any]:
        """All the sizes of the results, in symbols. It adds the guards that they need."""
        free = self._free_groups()
        firsts = {text: group[0] for group in free for text in group}
        for text, symbol in self._symbols.items():
            if text not in firsts:
                int(symbol)
            elif firsts[text] != text:
                library.require(symbol == self._symbols[firsts[text]])
        return self._linear(free, self._symbols)


def _dense_strides(sizes: Sequence[int], order: Sequence[int]) -> list[int]:
    strides, step = [0] * len(sizes), 1
    for axis in reversed(order):
        strides[axis], step = step, step * max(sizes[axis], 1)
    return strides
